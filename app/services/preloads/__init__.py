"""What each fork server imports and prepares once, so that none of its children has to."""

FOR_JOBS = f"{__name__}.for_jobs"
FOR_REQUESTS = f"{__name__}.for_requests"
