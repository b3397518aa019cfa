groups:
  - name: svm
    rules:
      - alert: SvmDown
        expr: up{job="svm"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The server does not answer scrapes. Read its log, and start it again.

      - alert: SvmNotReady
        expr: svm_ready == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The server runs but has not become ready. Check that it can read its store.

      - alert: SvmFaults
        expr: sum by (instance) (increase(svm_requests_total{code="INTERNAL"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Calls hit a fault in the server. Its log has the traceback.

      - alert: SvmDamagedFile
        expr: sum by (instance) (increase(svm_requests_total{code="DATA_LOSS"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A stored file is damaged. Restore it from a backup.

      - alert: SvmPredictionsFailing
        expr: |
          sum by (instance) (rate(svm_requests_total{method=~"Predict|PredictStream|ModelInfer", code!="OK"}[5m]))
            / sum by (instance) (rate(svm_requests_total{method=~"Predict|PredictStream|ModelInfer"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of prediction calls fail. The dashboard shows their status codes.

      - alert: SvmPredictionsSlow
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (
            rate(svm_request_duration_seconds_bucket{method=~"Predict|ModelInfer", code="OK"}[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The slowest 1% of predictions take over half a second. Check the load and --cache-mb.

      - alert: SvmCallsNearLimit
        expr: svm_calls_in_flight / ignoring (limit) svm_limit{limit="calls"} > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Calls in flight are above 80% of --max-calls.

      - alert: SvmQueueNearLimit
        expr: svm_queue_depth / ignoring (limit) svm_limit{limit="queue"} > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Waiting jobs are above 80% of --max-queue. Add workers or cores.

      - alert: SvmQueueStalled
        expr: svm_queue_depth > 0 and ignoring (state) svm_workers{state="busy"} == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Jobs wait and no worker takes them. The log says why workers do not start.

      - alert: SvmJobsFailing
        expr: increase(svm_jobs_ended_total{state="failed"}[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: Several jobs have failed. `svm jobs` gives the causes.

      - alert: SvmWorkersDying
        expr: increase(svm_worker_restarts_total[30m]) > 5
        labels: {severity: warning}
        annotations:
          summary: Workers keep being replaced, most often for want of memory.

      - alert: SvmTokensRefused
        expr: sum by (instance) (rate(svm_requests_total{code=~"UNAUTHENTICATED|PERMISSION_DENIED"}[5m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Calls keep coming with a wrong token or none.
