apiVersion: 1

providers:
  - name: svm
    type: file
    options:
      path: /etc/grafana/dashboards
