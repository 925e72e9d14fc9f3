# Alerting rules for the metrics that monitoring.md lists.
groups:
  - name: legate
    rules:
      - alert: LegateSecurityAlert
        expr: sum by (job, type) (increase(legate_alerts_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Legate raised {{ $labels.type }}
          description: Run `legate alerts`, which says what happened and what to do.

      - alert: LegateAuthenticationFailures
        expr: |
          sum by (job) (rate(legate_authentication_failures_total[5m]))
            > 0.05 * sum by (job) (rate(legate_requests_total[5m]))
          and sum by (job) (rate(legate_authentication_failures_total[5m])) > 0.2
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: More than 5% of requests fail authentication
          description: The `reason` label of legate_authentication_failures_total tells a broken client from guessing.

      - alert: LegateAuthorizationDenials
        expr: sum by (job, agent) (rate(legate_authorization_denials_total[5m])) > 0.2
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.agent }} keeps refusing callers that it knows"
          description: Run `legate audit export --refused --since 15m` to see who lacks a scope or fails the policy.

      - alert: LegateServerErrors
        expr: |
          sum by (job) (rate(legate_requests_total{outcome=~"INTERNAL|UNAVAILABLE"}[5m]))
            > 0.01 * sum by (job) (rate(legate_requests_total[5m]))
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: More than 1% of requests end in a server error
          description: Check the store and the token issuer. The log has each error under its id.

      - alert: LegateTasksFailing
        expr: |
          sum by (job, agent) (rate(legate_tasks_total{state="failed"}[15m]))
            > 0.1 * sum by (job, agent) (rate(legate_tasks_total[15m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: More than 10% of the tasks of {{ $labels.agent }} fail
          description: Open the failed tasks in `legate console`, and look up their error ids in the log.

      - alert: LegateOutboundFailures
        expr: |
          sum by (job, method) (rate(legate_outbound_requests_total{outcome!="ok"}[15m]))
            > 0.25 * sum by (job, method) (rate(legate_outbound_requests_total[15m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: More than a quarter of outbound {{ $labels.method }} requests fail
          description: Run `legate audit export --refused --since 30m` to see which peer or webhook it is.

      - alert: LegateAuditRecordsNotStored
        expr: sum by (job) (increase(legate_audit_failures_total[10m])) > 0
        labels:
          severity: critical
        annotations:
          summary: The store refused audit records
          description: They went to the log, outside the chain. Keep that log, and check the store's health and space.
