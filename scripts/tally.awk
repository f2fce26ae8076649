# Reads dnnprobe's result lines, and prints: passed, mistrusted, skipped, failures that match a
# known library bug, and other failures. Those others go to standard error and make it exit 1, as
# does a count of results other than the variable `cases`.
function settle() {
    if (failure != "") {
        unexplained++
        print failure >"/dev/stderr"
    }
    failure = ""
}
/^= / { settle(); ended = 1 }
ended { next }
/^[0-9]+:[A-Z]/ {
    settle()
    split($1, head, ":")
    count[head[2]]++
    seen++
    if (head[2] !~ /^(PASSED|MISTRUSTED|SKIPPED)$/) failure = $0
}
/^    known: / { known++; failure = "" }
END {
    settle()
    printf "%d\t%d\t%d\t%d\t%d\n", count["PASSED"], count["MISTRUSTED"], count["SKIPPED"], known, unexplained
    exit unexplained || seen != cases
}
