#!/usr/bin/env bash
# Times the rig in PyTorch and in alive, one after the other, and then a whole build.
set -euo pipefail

if (($# < 2)) || [[ ! -f $1 || ! $2 =~ ^(cpu|gpu)$ ]]; then
  cat >&2 <<'USAGE'
usage: tools/compare_speed.sh RIG_SPEED.PY cpu|gpu [flags of `alive bench build`]
$PYTHON (default python3) needs torch and numpy. $ALIVE names a binary to use in place of ./alive.
USAGE
  exit 2
fi
peer=$1 device=$2
shift 2
alive=${ALIVE:-$(dirname "$0")/../alive}
python=${PYTHON:-python3}

# First, so that no compiling runs beside the peer, and a missing GPU is found at once.
ours=$("$alive" bench rig --device "$device" --json)
theirs=$("$python" "$peer" "${device/gpu/cuda}")
"$python" - "$ours" "$theirs" <<'PYTHON'
import json, sys
ours, theirs = map(json.loads, sys.argv[1:])
print(f"alive on {ours['device']}: {ours['frames_per_s']:.0f} frames a second")
for layout in ("plain", "tuned"):
    speed = theirs[f"{layout}_frames_per_s"]
    print(f"{layout} PyTorch {theirs['torch']}: {speed:.0f}; alive is {ours['frames_per_s'] / speed:.1f} times as fast")
PYTHON
"$alive" bench build --device "$device" "$@"
