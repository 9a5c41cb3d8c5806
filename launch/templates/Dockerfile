# An image for every node of a cluster. From the root of a checkout:
#
#   docker build --file launch/templates/Dockerfile --tag chancezero .
#
# PyTorch's wheel brings CUDA with it, so the host needs only NVIDIA's driver, version 580 or newer,
# and its container toolkit.
FROM python:3.11-bookworm AS build
WORKDIR /source
ENV PIP_NO_CACHE_DIR=1 \
    PIP_CONSTRAINT=/source/constraints.txt \
    PIP_BUILD_CONSTRAINT=/source/constraints.txt
# The large packages first, so that a change to the code does not download them again. KubeRay
# submits jobs through the dashboard of ray[default].
COPY constraints.txt .
RUN python -m venv /opt/chancezero && /opt/chancezero/bin/pip install torch 'ray[default]'
COPY . .
RUN /opt/chancezero/bin/pip install .

FROM python:3.11-slim-bookworm
# A user's game in C++ is compiled on each node, and KubeRay's health probes call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 chancezero \
    && install --directory --owner chancezero /runs
COPY --from=build /opt/chancezero /opt/chancezero
# A login shell resets PATH, so the commands are linked to where it looks.
RUN ln -s /opt/chancezero/bin/chancezero /opt/chancezero/bin/ray /usr/local/bin/
# GKE mounts the driver's libraries and nvidia-smi in /usr/local/nvidia, and sets no path to them.
ENV PATH=/opt/chancezero/bin:$PATH:/usr/local/nvidia/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib \
    RAY_USAGE_STATS_ENABLED=0
USER 1000
WORKDIR /home/chancezero
CMD ["chancezero", "--help"]
