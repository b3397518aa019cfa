global:
  scrape_interval: 15s

scrape_configs:
  - job_name: svm
    static_configs:
      - targets: ["svm:9464"]
