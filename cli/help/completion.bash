# shellcheck shell=bash
# The part of the completion that is the same whatever the options are. The functions that list
# them, _dnnprobe_commands, _dnnprobe_drivers, _dnnprobe_options and _dnnprobe_values, are generated.

# Bash splits COMP_WORDS at = and :, so the words are taken from the line itself.
_dnnprobe() {
    local line=${COMP_LINE:0:COMP_POINT} driver='' stem='' word offers before
    local current=${line##*[[:space:]]}
    read -ra before <<<"${line%"$current"}"
    for word in "${before[@]}"; do
        [[ " $(_dnnprobe_drivers) " == *" $word "* ]] && driver=$word
    done

    COMPREPLY=()
    if [[ ${before[1]:-} == template ]]; then
        [[ $driver ]] && return
        offers=$(_dnnprobe_drivers)
    elif [[ $current == --*=* ]]; then
        offers=$(_dnnprobe_values "$driver" "${current%%=*}")
        stem=${current%"${current##*[=:,]}"}
        [[ $offers == FILE ]] && return
    elif [[ $current == -* ]]; then
        offers="$(_dnnprobe_drivers) $(_dnnprobe_options "$driver") --help --version"
    elif ((${#before[@]} == 1)); then
        offers="$(_dnnprobe_commands) $(_dnnprobe_drivers)"
    else
        return
    fi

    # Bash replaces only what follows the last character that breaks words.
    local breaks=${COMP_WORDBREAKS//[^=:,]/} kept=''
    [[ $breaks ]] && kept=${current%"${current##*["$breaks"]}"}
    local IFS=' '
    for word in $offers; do
        word=$stem$word
        [[ $word == "$current"* ]] && COMPREPLY+=("${word#"$kept"}")
    done
    compopt +o default 2>/dev/null
    [[ ${COMPREPLY[0]:-} == *= ]] && compopt -o nospace 2>/dev/null
    return 0
}
complete -o default -F _dnnprobe dnnprobe
