# Gives the agents of compose.yaml a browser:
# docker compose -f compose.yaml -f docker/compose.browser.yaml up --build --wait
services:
  agent:
    build: { target: browser-agent }
    # Docker's 64 MB crash Chromium's tabs, unless its driver avoids /dev/shm as Playwright does.
    shm_size: 1gb
