FROM python:3.12-slim AS build
RUN python -m venv /opt/synth
COPY . /source
RUN /opt/synth/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
RUN useradd --create-home --uid 10001 synth && install --directory --owner synth /home/synth/.nope-synth
COPY --from=build /opt/synth /opt/synth
# The installation is read-only to its user, so compiled loops are cached in the home folder.
ENV PATH=/opt/synth/bin:$PATH NUMBA_CACHE_DIR=/home/synth/.cache/numba
USER synth
WORKDIR /home/synth
CMD ["synth", "--help"]
