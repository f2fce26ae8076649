# The program writes its man page and its completion itself, so a cross build goes without them.
if meson.can_run_host_binaries()
  foreach form, place : {
    'man': ['dnnprobe.1', get_option('mandir') / 'man1'],
    'bash': ['dnnprobe', get_option('datadir') / 'bash-completion/completions'],
  }
    custom_target(form, output: place[0], command: [dnnprobe, 'help', form], capture: true,
                  install: true, install_dir: place[1], install_mode: 'rw-r--r--')
  endforeach
endif
