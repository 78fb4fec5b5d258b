FROM python:3.12.11-slim-bookworm

ENV STALEWISE_CACHE=/var/cache/stalewise \
    STALEWISE_STATE=/var/lib/stalewise

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[avro,protobuf,s3,sparkplug]" \
    && rm -r /source \
    && useradd --uid 10001 --no-create-home stalewise \
    && install -d -o stalewise "$STALEWISE_STATE" /token
# Compile now, so that a container starts at once. As root's, the result serves any user.
RUN stalewise demo --for 0.1 --listen 127.0.0.1:0 >/dev/null

USER 10001
EXPOSE 8471
HEALTHCHECK --interval=10s --start-period=90s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8471/healthz')"]
ENTRYPOINT ["stalewise"]
CMD ["run", "--listen", "0.0.0.0:8471"]
