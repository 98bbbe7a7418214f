# Sourced by the other scripts: where the drivers and the tools that are not Debian's live.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/kernel-ci
wasm_prefix=$cache/wasm
lavapipe_prefix=$cache/lavapipe
lavapipe_icd=$lavapipe_prefix/share/vulkan/icd.d/lvp_icd.$(uname -m).json
old_lavapipe_icd=/usr/share/vulkan/icd.d/lvp_icd.$(uname -m).json
swiftshader_icd=/usr/lib/chromium/vk_swiftshader_icd.json

# It is installed only where the machine's own is missing or too old.
PATH=$cache/node/bin:$PATH

fail() {
    echo "error: $*" >&2
    exit 1
}

has_wasm_target() {
    [[ -d $(rustc --print target-libdir --target wasm32-unknown-unknown) ]]
}
