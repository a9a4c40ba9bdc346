ARG PYTHON=3.11

FROM python:${PYTHON}-slim AS build
WORKDIR /source
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/ayenay
# The dependencies come first, so that a change to the source does not install them again.
COPY pyproject.toml requirements.lock ./
RUN pip install --no-cache-dir --constraint requirements.lock uv \
    && uv venv "$VIRTUAL_ENV" \
    && uv pip install --constraints requirements.lock --requirements pyproject.toml
COPY README.md ./
COPY shared shared
COPY services services
RUN uv pip install --no-deps .

FROM python:${PYTHON}-slim
COPY --from=build /opt/ayenay /opt/ayenay
ENV PATH=/opt/ayenay/bin:$PATH HOME=/tmp AYENAY_CACHE=/var/cache/ayenay PYTHONUNBUFFERED=1
# 999 is also the user of the Postgres and Redis images, so each can read what `ayenay init` writes for it.
# A new volume takes its owner from the folder on which it is mounted.
RUN groupadd --system --gid 999 ayenay \
    && useradd --system --uid 999 --gid 999 ayenay \
    && install -d -o 999 -g 999 -m 700 /var/cache/ayenay /var/lib/nats /secrets \
        $(python -c "from ayenay_services.local.init import FOLDERS; print(*(f'/secrets/{name}' for name in FOLDERS))")
USER 999:999
EXPOSE 8080 9464
ENTRYPOINT ["ayenay"]
CMD ["serve"]
