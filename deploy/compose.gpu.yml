# The gpu profile: a server with PyTorch's CUDA build. The host needs the NVIDIA Container Toolkit.
services:
  svm-gpu:
    profiles: [gpu]
    build:
      context: ..
      args:
        TORCH: ""
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:50052:50051
    volumes:
      - gpu-store:/data
      - gpu-secrets:/secrets
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  gpu-store:
  gpu-secrets:
