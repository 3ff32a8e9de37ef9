# docker build --file docker/Dockerfile --target controller|proxy|agent|browser-agent|cli .
ARG NODE_IMAGE=node:24-slim

FROM ${NODE_IMAGE} AS base
# tini passes signals on, and reaps the orphans that keywords leave.
RUN command -v tini >/dev/null || { apt-get update && apt-get install --yes --no-install-recommends tini && rm -rf /var/lib/apt/lists/*; }
# A group of 0 lets it run under any user id, as OpenShift demands.
RUN mkdir /data && chown 1000:0 /data && chmod 770 /data
WORKDIR /data
USER 1000:1000
ENTRYPOINT ["tini", "--", "node", "/app/main.js"]

# The manifests alone, so that a change of the sources does not install again.
FROM ${NODE_IMAGE} AS manifests
COPY . /source
RUN cd /source && mkdir /manifests && cp --parents .npmrc package.json package-lock.json */package.json */*/package.json /manifests

FROM ${NODE_IMAGE} AS build
WORKDIR /source
COPY --from=manifests /manifests .
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund
COPY . .
RUN node tools/build.mjs && node tools/build-app.mjs agent controller grid-proxy cli

FROM base AS agent
COPY --from=build /source/apps/agent/dist /app

FROM base AS controller
COPY --from=build /source/apps/controller/dist /app
EXPOSE 8081

FROM base AS proxy
COPY --from=build /source/apps/grid-proxy/dist /app
EXPOSE 8082

FROM base AS cli
COPY --from=build /source/apps/cli/dist /app

# Last, since the old builder makes every stage before its target, and this one is large.
FROM base AS browser-agent
USER 0
# Without the fonts, a page has boxes for emoji and for Chinese, Japanese and Korean.
RUN command -v chromium >/dev/null || { apt-get update && apt-get install --yes --no-install-recommends chromium fonts-dejavu-core fonts-liberation fonts-noto-color-emoji fonts-wqy-microhei && rm -rf /var/lib/apt/lists/*; }
# Chromium does not start unless it can write here, and a home may be read-only or missing.
ENV XDG_CONFIG_HOME=/tmp/.config XDG_CACHE_HOME=/tmp/.cache
USER 1000:1000
COPY --from=build /source/apps/agent/dist /app
