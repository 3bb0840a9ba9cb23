# Tests of alerts.yaml, for: promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy fleet raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="croft", instance="hub1"}', values: 1x60}
      - {series: 'croft_ready{instance="hub1"}', values: 1x60}
      - {series: 'croft_controllers{status="away"}', values: 0x60}
      - {series: 'croft_model_status{model="ci", status="available"}', values: 1x60}
      - {series: 'croft_machines{model="ci", pool="web", instance_status="running", agent_status="started"}', values: 3x60}
      - {series: 'croft_strays{model="ci"}', values: 0x60}
      - {series: 'croft_cloud_call_seconds_count{model="ci", operation="start"}', values: 0+10x60}
      - {series: 'croft_cloud_errors_total{model="ci", operation="start", kind="capacity"}', values: 0+1x60}
      - {series: 'croft_machine_start_seconds_bucket{model="ci", le="300"}', values: 0+1x60}
      - {series: 'croft_machine_start_seconds_bucket{model="ci", le="+Inf"}', values: 0+1x60}
      - {series: 'croft_provisioner_workers{model="ci"}', values: 16x60}
      - {series: 'croft_provisioner_busy_workers{model="ci"}', values: 16x60}
      - {series: 'croft_provisioner_queue_depth{model="ci", queue="queued"}', values: 0x60}
      - {series: 'croft_pool_forge_failing{model="ci", pool="web"}', values: 0x60}
      - {series: 'croft_pool_waiting_jobs{model="ci", pool="web"}', values: 0x60}
      - {series: 'croft_jobs{status="pending"}', values: 0x60}
      - {series: 'croft_worker_restarts_total{worker="api-server"}', values: 9x60}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[1h])", eval_time: 1h, exp_samples: []}

  - name: the only controller is down
    interval: 1m
    input_series:
      - {series: 'up{job="croft", instance="hub1"}', values: 0x10}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="CroftHasNoController"}', value: 1}
          - {labels: '{alertname="CroftControllerIsAway", instance="hub1"}', value: 1}

  - name: one controller of two has lost its database
    interval: 1m
    input_series:
      - {series: 'croft_ready{instance="hub1"}', values: 1x10}
      - {series: 'croft_ready{instance="hub2"}', values: 0x10}
      - {series: 'croft_controllers{instance="hub1", status="away"}', values: 1x10}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="CroftControllerIsAway", instance="hub2"}', value: 1}
          - {labels: '{alertname="CroftControllerHasNoLease"}', value: 1}

  - name: everything is wrong with a model
    interval: 1m
    input_series:
      - {series: 'croft_ready{instance="hub1"}', values: 1x60}
      - {series: 'croft_model_status{model="ci", status="suspended"}', values: 1x60}
      - {series: 'croft_machines{model="ci", pool="web", instance_status="missing", agent_status="down"}', values: 2x60}
      - {series: 'croft_machines{model="ci", pool="web", instance_status="running", agent_status="error"}', values: 1x60}
      - {series: 'croft_strays{model="ci"}', values: 2x60}
      - {series: 'croft_cloud_call_seconds_count{model="ci", operation="start"}', values: 0+10x60}
      - {series: 'croft_cloud_errors_total{model="ci", operation="start", kind="capacity"}', values: 0+5x60}
      - {series: 'croft_machine_start_seconds_bucket{model="ci", le="600"}', values: 0x60}
      - {series: 'croft_machine_start_seconds_bucket{model="ci", le="1800"}', values: 0+1x60}
      - {series: 'croft_machine_start_seconds_bucket{model="ci", le="+Inf"}', values: 0+1x60}
      - {series: 'croft_provisioner_workers{model="ci"}', values: 16x60}
      - {series: 'croft_provisioner_busy_workers{model="ci"}', values: 16x60}
      - {series: 'croft_provisioner_queue_depth{model="ci", queue="queued"}', values: 40x60}
      - {series: 'croft_pool_forge_failing{model="ci", pool="web"}', values: 1x60}
      - {series: 'croft_pool_waiting_jobs{model="ci", pool="web"}', values: 3x60}
      - {series: 'croft_jobs{status="pending"}', values: 1x60}
      - {series: 'croft_worker_restarts_total{worker="api-server"}', values: 0+1x60}
      - {series: 'croft_stack_drifted{model="ci", stack="net"}', values: 1+0x60}
      - {series: 'croft_stack_drifted{model="ci", stack="app"}', values: 0+0x60}
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="CroftModelIsSuspended", model="ci"}', value: 1}
          - {labels: '{alertname="CroftMachinesHaveFailed", model="ci"}', value: 1}
          - {labels: '{alertname="CroftIsPayingForStrays", model="ci"}', value: 1}
          - {labels: '{alertname="CroftCloudCallsAreFailing", model="ci"}', value: 1}
          - {labels: '{alertname="CroftStartsAreSlow", model="ci"}', value: 1}
          - {labels: '{alertname="CroftWorkersAreAllBusy", model="ci"}', value: 1}
          - {labels: '{alertname="CroftCannotWatchAForge", model="ci"}', value: 1}
          - {labels: '{alertname="CroftPoolIsBehind", model="ci"}', value: 1}
          - {labels: '{alertname="CroftStackHasDrifted", model="ci"}', value: 1}
          - {labels: '{alertname="CroftJobsAreWaiting"}', value: 1}
          - {labels: '{alertname="CroftWorkerKeepsRestarting"}', value: 1}
    alert_rule_test:
      # A machine that is both missing and down counts once.
      - alertname: CroftMachinesHaveFailed
        eval_time: 1h
        exp_alerts:
          - exp_labels: {model: ci, pool: web, severity: warning}
            exp_annotations: {summary: "3 machines are broken. See: croft status -m ci"}
