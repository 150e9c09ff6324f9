# The index on a Qdrant server or cluster that you run already. Needs Compose 2.24.4. Put it last:
#   docker compose -f docker-compose.yml -f deploy/compose.qdrant-cluster.yml up -d

x-cluster: &cluster
  LOREBANK_QDRANT_URL: ${LOREBANK_QDRANT_URL:?set it in .env to the cluster's address with its port}
  LOREBANK_QDRANT_API_KEY: ${LOREBANK_QDRANT_API_KEY:-}
  LOREBANK_QDRANT_SHARDS: ${LOREBANK_QDRANT_SHARDS:-}
  LOREBANK_QDRANT_REPLICAS: ${LOREBANK_QDRANT_REPLICAS:-2}
  LOREBANK_NAMESPACE: ${LOREBANK_NAMESPACE:-}

services:
  gateway:
    environment: *cluster
    depends_on: !override
      redis: {condition: service_healthy}
  indexer:
    environment: *cluster
  worker:
    environment: *cluster
  qdrant:
    profiles: [unused]
