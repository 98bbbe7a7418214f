# Sourced by the other scripts: where the software drivers live.

lavapipe_prefix=${XDG_CACHE_HOME:-$HOME/.cache}/kernel-ci/lavapipe
lavapipe_icd=$lavapipe_prefix/share/vulkan/icd.d/lvp_icd.$(uname -m).json
old_lavapipe_icd=/usr/share/vulkan/icd.d/lvp_icd.$(uname -m).json
swiftshader_icd=/usr/lib/chromium/vk_swiftshader_icd.json

fail() {
    echo "error: $*" >&2
    exit 1
}
