# PyTorch's wheels bring CUDA, and the NVIDIA Container Toolkit brings the driver. This image has Python's headers.
FROM python:3.11-slim-bookworm

# Triton compiles its kernels' launchers at run time.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc g++ \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home evenvox \
    && install --directory --owner evenvox /cache

WORKDIR /src
# A layer of its own, so that a change to the source does not fetch gigabytes again.
COPY constraints.txt .
RUN pip install --no-cache-dir --constraint constraints.txt torch
COPY . .
ARG EXTRAS=""
RUN pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

USER 10001
WORKDIR /home/evenvox
ENV EVENVOX_CACHE=/cache/evenvox HF_HOME=/cache/huggingface EVENVOX_HOST=0.0.0.0 EVENVOX_PORT=8000
VOLUME /cache
EXPOSE 8000

# The first start fetches, converts and compiles.
HEALTHCHECK --interval=15s --timeout=5s --start-period=10m \
    CMD ["python", "-c", "import httpx, os; httpx.get(f'http://127.0.0.1:{os.environ[\"EVENVOX_PORT\"]}/health', trust_env=False).raise_for_status()"]

# With no shell in between, SIGTERM reaches the supervisor, which drains and also reaps orphans.
ENTRYPOINT ["evenvox"]
CMD ["serve"]
