#!/bin/sh
# Names this board, then times each ONNX file beside this script with trtexec. rgbt reads what it prints.
# Usage: sh measure.sh CHIP PRECISION | tee result.txt     (with no arguments it only names the board)
# RGBT_TRTEXEC is trtexec's path, and RGBT_BOARD_ROOT is where a container mounts the board's /proc and /etc.
root=${RGBT_BOARD_ROOT:-}
trtexec=${RGBT_TRTEXEC:-/usr/src/tensorrt/bin/trtexec}
[ -n "${RGBT_TRTEXEC:-}" ] || [ -x "$trtexec" ] || trtexec=trtexec
PATH=$PATH:/usr/sbin

section() { printf '\n@rgbt %s\n' "$*"; }
show() { [ -r "$root$1" ] && tr '\000' '\n' <"$root$1"; }

section format
echo 1
section compatible
show /proc/device-tree/compatible
section model
show /proc/device-tree/model
section release
show /etc/nv_tegra_release
section power
nvpmodel -q 2>/dev/null </dev/null
section trtexec
command -v "$trtexec" >/dev/null && echo found

if [ $# -eq 2 ] && show /proc/device-tree/compatible | grep -q "$1"; then
    cd -- "$(dirname -- "$0")" || exit 1
    section precision
    echo "$2"
    options="--warmUp=2000 --duration=10 --iterations=50 --percentile=95"
    [ "$2" = fp16 ] && options="$options --fp16"
    # TensorRT 8.2 has only the old option and 10 only the new. Both take a bare number of MiB.
    if "$trtexec" --help 2>&1 </dev/null | grep -q -e --memPoolSize; then
        options="$options --memPoolSize=workspace:2048"
    else
        options="$options --workspace=2048"
    fi
    for network in *.onnx; do
        section "network $(sha256sum <"$network" | cut -c 1-16)"
        "$trtexec" --onnx="$network" $options 2>&1 </dev/null
    done
fi
section end
