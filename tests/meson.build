random_cases = executable('random_cases', 'support/random_cases.c', 'support/random_case.c', dependencies: dnnprobe_dep)
