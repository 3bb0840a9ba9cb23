# Prometheus alert rules for Croft. They expect each controller to be scraped under the job "croft".
groups:
  - name: croft
    rules:
      - alert: CroftHasNoController
        expr: absent(croft_ready == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No controller is serving. Machines keep running, and nothing is started, healed or removed.

      - alert: CroftControllerIsAway
        expr: up{job="croft"} == 0 or croft_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Controller {{ $labels.instance }} is down, or has lost its database."

      - alert: CroftControllerHasNoLease
        expr: max(croft_controllers{status="away"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The models of a cloud on its host are waiting. See: croft controller list"

      - alert: CroftModelIsSuspended
        expr: croft_model_status{status="suspended"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The cloud of model {{ $labels.model }} refuses its credential."

      - alert: CroftMachinesHaveFailed
        expr: sum by (model, pool) (croft_machines{instance_status=~"error|missing"} or croft_machines{agent_status=~"error|down"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} machines are broken. See: croft status -m {{ $labels.model }}"

      - alert: CroftIsPayingForStrays
        expr: croft_strays > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} instances have no machine. See: croft harvest -m {{ $labels.model }}"

      - alert: CroftCloudCallsAreFailing
        expr: sum by (model) (rate(croft_cloud_errors_total[10m])) / sum by (model) (rate(croft_cloud_call_seconds_count[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the calls to the cloud of model {{ $labels.model }} fail."

      - alert: CroftStartsAreSlow
        expr: histogram_quantile(0.9, sum by (model, le) (rate(croft_machine_start_seconds_bucket[30m]))) > 600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One in ten machines of model {{ $labels.model }} takes over ten minutes to start."

      - alert: CroftWorkersAreAllBusy
        expr: croft_provisioner_busy_workers >= croft_provisioner_workers and on (model) croft_provisioner_queue_depth{queue="queued"} > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Machines of model {{ $labels.model }} wait for a worker. Raise num-provision-workers."

      - alert: CroftCannotWatchAForge
        expr: croft_pool_forge_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No machine starts for new CI jobs. See: croft pool show {{ $labels.pool }} -m {{ $labels.model }}"

      - alert: CroftPoolIsBehind
        expr: croft_pool_waiting_jobs > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Jobs have been waiting for half an hour. See: croft pool show {{ $labels.pool }} -m {{ $labels.model }}"

      - alert: CroftJobsAreWaiting
        expr: max(croft_jobs{status="pending"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Jobs of stacks have been pending for half an hour. See: croft executor list"

      - alert: CroftStackHasDrifted
        expr: max by (model, stack) (croft_stack_drifted) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Stack {{ $labels.stack }} has drifted. See how with: croft stack plan {{ $labels.stack }} -m {{ $labels.model }}"

      - alert: CroftWorkerKeepsRestarting
        expr: increase(croft_worker_restarts_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "Worker {{ $labels.worker }} keeps failing. See: croft controller report"
