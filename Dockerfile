FROM python:3.11-slim AS build
WORKDIR /source
COPY requirements.lock requirements-dev.lock ./
RUN python -m venv /opt/oddsmith && /opt/oddsmith/bin/pip install --no-cache-dir --requirement requirements.lock
COPY pyproject.toml README.md ./
COPY migrations migrations
COPY app app
COPY oddsmith oddsmith
# The development lock pins the PostgreSQL and Redis drivers.
RUN /opt/oddsmith/bin/pip install --no-cache-dir --constraint requirements-dev.lock ".[cluster]"

FROM python:3.11-slim
# LightGBM needs OpenMP.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home oddsmith && install -d -o oddsmith -m 700 /store
COPY --from=build /opt/oddsmith /opt/oddsmith
ENV PATH=/opt/oddsmith/bin:$PATH ODDSMITH_HOST=0.0.0.0 ODDSMITH_PORT=8000 ODDSMITH_STORE=/store
USER 10001
WORKDIR /home/oddsmith
VOLUME /store
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import os, urllib.request as u; u.urlopen(f'http://127.0.0.1:{os.environ[\"ODDSMITH_PORT\"]}/health')"]
ENTRYPOINT ["oddsmith"]
CMD ["serve"]
