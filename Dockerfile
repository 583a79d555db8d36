# Two images: `--target cpu`, and by default one for NVIDIA's GPUs.
FROM python:3.11-slim-bookworm AS base

RUN useradd --uid 10001 --create-home evenvox && install --directory --owner evenvox /cache
ENV EVENVOX_CACHE=/cache/evenvox HF_HOME=/cache/huggingface EVENVOX_HOST=0.0.0.0 EVENVOX_PORT=8000
VOLUME /cache
EXPOSE 8000

# The first start fetches, converts and compiles.
HEALTHCHECK --interval=15s --timeout=5s --start-period=10m \
    CMD ["python", "-c", "import httpx, os; httpx.get(f'http://127.0.0.1:{os.environ[\"EVENVOX_PORT\"]}/health', trust_env=False).raise_for_status()"]

# With no shell in between, SIGTERM reaches the supervisor, which drains and also reaps orphans.
ENTRYPOINT ["evenvox"]
CMD ["serve"]

# torch gets a layer before the source, so that a change to the source does not fetch it again.
WORKDIR /src
COPY constraints.txt .


FROM base AS cpu

ARG TORCH_INDEX_URL=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir --constraint constraints.txt --no-deps --index-url "$TORCH_INDEX_URL" torch
COPY . .
ARG EXTRAS=""
RUN pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

USER 10001
WORKDIR /home/evenvox


# PyTorch's wheels bring CUDA, and the NVIDIA Container Toolkit brings the driver.
FROM base AS gpu

# Triton compiles its kernels' launchers at run time. The image has Python's headers.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc g++ && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir --constraint constraints.txt torch
COPY . .
ARG EXTRAS=""
RUN pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

USER 10001
WORKDIR /home/evenvox
