# Prometheus alert rules. They expect the scrape job to be named `oddsmith`.
groups:
  - name: oddsmith
    rules:
      - alert: OddsmithDown
        expr: up{job="oddsmith"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: OddsmithDatabaseDown
        expr: oddsmith_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its database, so logged models are refusing."

      - alert: OddsmithRecordingFails
        expr: increase(oddsmith_failed_recordings_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refused predictions that it could not log ({{ $labels.code }})."

      - alert: OddsmithDiskLow
        expr: oddsmith_disk_free_bytes < 2 ^ 30
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The store's disk on {{ $labels.instance }} has under 1 GiB free."

      - alert: OddsmithDiskFilling
        expr: predict_linear(oddsmith_disk_free_bytes[6h], 24 * 3600) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "At this rate the store's disk on {{ $labels.instance }} is full within a day."

      - alert: OddsmithServerErrors
        expr: >
          sum by (instance) (rate(oddsmith_requests_total{status=~"5.."}[5m]))
          / sum by (instance) (rate(oddsmith_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails over 1% of its requests."

      - alert: OddsmithJobsNotRunning
        expr: max(oddsmith_queue_depth) > 0 and max(oddsmith_jobs_running) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs are waiting and none is running. Is there a worker?"
