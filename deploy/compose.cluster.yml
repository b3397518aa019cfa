# The cluster profile: two replicas over one object store, which train on a Dask cluster.
# Whoever reaches Dask can run code on it, so it has a network of its own, as has the store, and no port.

x-part: &part
  profiles: [cluster]
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-replica: &replica
  <<: *part
  build: ..
  entrypoint: [sh, -c, ". /secrets/s3.env && exec svm-server"]
  stop_grace_period: 30s
  environment:
    SVM_STORE: s3://svm/store
    SVM_DASK: tcp://dask-scheduler:8786
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_REGION: us-east-1
  volumes:
    - cluster-secrets:/secrets:ro
  networks: [default, s3, dask]
  depends_on:
    s3: { condition: service_healthy }
    dask-worker: { condition: service_started }

x-dask: &dask
  <<: *part
  build: ..
  entrypoint: [dask]
  healthcheck: { disable: true } # the image's own asks a server
  networks: [dask]

services:
  replica-1:
    <<: *replica
    ports:
      - 127.0.0.1:50061:50051

  replica-2:
    <<: *replica
    ports:
      - 127.0.0.1:50062:50051

  dask-scheduler:
    <<: *dask
    command: [scheduler, --host=dask-scheduler, --port=8786, --no-dashboard, "--dashboard-address=127.0.0.1:0"]

  dask-worker:
    <<: *dask
    command: [worker, "tcp://dask-scheduler:8786", --nthreads=2, --no-dashboard, "--dashboard-address=127.0.0.1:0"]
    scale: 2
    depends_on: [dask-scheduler]

  s3:
    <<: *part
    image: chrislusf/seaweedfs:4.18
    user: "10001"
    entrypoint: [weed, server]
    # Only its S3 side asks for a key, so the rest listens inside the container alone.
    command:
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
      - -s3.config=/secrets/s3.json
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s
    volumes:
      - cluster-secrets:/secrets:ro
      - objects:/data:nocopy
    networks: [s3]
    depends_on:
      create-secrets: { condition: service_completed_successfully }

  create-secrets:
    <<: *part
    build: ..
    restart: "no"
    entrypoint: [python, /create_secrets.py, /secrets]
    healthcheck: { disable: true }
    network_mode: none
    volumes:
      - ./create_secrets.py:/create_secrets.py:ro
      - cluster-secrets:/secrets
      - objects:/data # a new volume takes its owner from the first image that mounts it

networks:
  s3: { internal: true }
  dask: { internal: true }

volumes:
  cluster-secrets:
  objects:
