#!/bin/sh
# Usage: run.sh PYTHON [pytest arguments]. Linux only; needs Node.js 20, npm, unshare and ip.
set -eu
python=$1
shift
export CLIENTS_DIR="${CLIENTS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/skillkeep-clients}"
npm_packages="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5"
hermes="hermes-agent[mcp]==0.19.0"

if [ "$(cat "$CLIENTS_DIR/installed" 2>/dev/null)" != "$npm_packages $hermes" ]; then
    mkdir -p "$CLIENTS_DIR"
    # shellcheck disable=SC2086
    npm install --prefix "$CLIENTS_DIR/node" --no-audit --no-fund $npm_packages
    "$python" -m venv "$CLIENTS_DIR/hermes"
    "$CLIENTS_DIR/hermes/bin/pip" install --quiet "$hermes"
    echo "$npm_packages $hermes" >"$CLIENTS_DIR/installed"
fi

echo "What each client sent to the model is kept in $CLIENTS_DIR/runs."
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh \
    "$python" -m pytest "$(dirname "$0")" -o "python_files=*runs.py" -v --basetemp "$CLIENTS_DIR/runs" "$@"
