FROM python:3.15-slim AS build

# PyTorch's build, as uv's --torch-backend names it. The CPU one is several GB smaller than the default.
ARG TORCH=cpu

WORKDIR /src
COPY requirements.lock pyproject.toml ./
RUN pip install --no-cache-dir --constraint requirements.lock uv && python -m venv --without-pip /opt/svm
ENV VIRTUAL_ENV=/opt/svm UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
# The dependencies come first, so that a change to the source does not install them again.
RUN uv pip install --constraints requirements.lock --requirements pyproject.toml --extra cluster \
    ${TORCH:+--torch-backend $TORCH}
COPY . .
RUN uv pip install --no-deps .


FROM python:3.15-slim

RUN useradd --uid 10001 --create-home svm \
    && install --directory --owner svm --group svm /data /secrets /var/cache/svm
COPY --from=build /opt/svm /opt/svm
USER 10001
WORKDIR /home/svm

# Inside the container the server listens on every address, so it needs tokens. Its first start makes them.
ENV PATH=/opt/svm/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/svm \
    SVM_STORE=/data \
    SVM_LISTEN=0.0.0.0:50051 \
    SVM_METRICS=0.0.0.0:9464 \
    SVM_TOKENS=/secrets/tokens \
    SVM_CREATE_TOKENS=true \
    SVM_LOG_FORMAT=json

# Compiles the solvers for this processor. The folder stays writable, for hosts with another one.
RUN python -m svm_engine.training.warm_up

VOLUME /data /secrets
EXPOSE 50051 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=180s CMD ["svm-server", "--check-health"]
ENTRYPOINT ["svm-server"]
