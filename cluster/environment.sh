# The environment of every shell on a node: `node.sh install` adds it to ~/.bashrc.
export PATH=~/wmocc/venv/bin:$PATH
export RAY_AUTH_MODE=token

# Ray and MLflow otherwise report to their makers.
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled://
export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=
