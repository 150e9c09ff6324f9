# A stand-in for Qdrant, for machines that cannot pull the real image.
ARG LOREBANK_IMAGE=lorebank
FROM ${LOREBANK_IMAGE}
USER root
COPY qdrant.py /qdrant/stand_in.py
ENTRYPOINT ["python3", "/qdrant/stand_in.py", "0.0.0.0", "6333", "/qdrant/storage"]
