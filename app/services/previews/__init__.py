"""What a choice would do, before anything is stored. Each function here is for a child process."""
