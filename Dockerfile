FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/heartdss UV_NO_CACHE=1
WORKDIR /source
# The libraries first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-install-project
COPY . .
RUN uv sync --frozen --no-editable

FROM python:3.13-slim
RUN useradd --create-home --uid 10001 heartdss \
    && install -d -o heartdss -g heartdss -m 700 /data /home/heartdss/.cache
COPY --from=build /opt/heartdss /opt/heartdss
ENV PATH=/opt/heartdss/bin:$PATH HEARTDSS_DATA_DIR=/data
USER 10001
WORKDIR /home/heartdss
EXPOSE 8000
CMD ["heartdss", "serve", "--host", "0.0.0.0"]
