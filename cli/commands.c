#include "commands.h"

#include "cli.h"
#include "help/help.h"

#define REPORTS "json junit csv markdown html"

static const struct command commands[] = {
    {"run",
     "INPUT...",
     "check and time, as a table",
     command_run,
     "Checks each case against the reference, times it, and prints a row for it. Cases run in a "
     "worker process, so a crash or a hang costs one case. --mode=C only checks, and --mode=P only "
     "times.",
     {"run --matmul --dt=f32,u8:s8:f32 128x768:768x3072",
      "run cases/ --labels=int8 --baseline=old.json --junit=report.xml"},
     "lib plugin isa threads batch inputs match labels shard fail-on baseline threshold "
     "resume " REPORTS},
    {"compare",
     "INPUT...",
     "set kernels, libraries or options side by side",
     command_compare,
     "Checks every kernel that the library has for a case, and times them in turns. With several "
     "values of --lib, --isa, --threads or --engine, or with --by, it compares those. Each kernel "
     "of each --plugin is set beside the library's first choice. To compare "
     "stored results, use 'dnnprobe report'.",
     {"compare --conv mb1ic64ih56oc64kh3ph1", "compare --lib=old --lib=new cases/models/bert.yaml",
      "compare --by=dt --matmul --dt=f32,bf16 128x768:768x3072"},
     "by lib plugin isa threads engine threshold fail-on " REPORTS},
    {"explain",
     "INPUT...",
     "say why this kernel, and what gets a faster one",
     command_explain,
     "Says which kernel a case gets and why others decline it, and then tries changes to the case "
     "for one that gets a faster kernel.",
     {"explain --conv --dt=u8:s8:u8 --stag=abx --dtag=abx mb1ic64ih56oc64kh3ph1"},
     "lib plugin isa threads " REPORTS},
    {"fuzz",
     "[--DRIVER]...",
     "hunt for bugs with random cases",
     command_fuzz,
     "Checks random cases of the named drivers, or of all, and shrinks each distinct failure. An "
     "option of a driver, such as --dt, holds for every case. With --plugin, the cases are fitted "
     "to what each of its kernels handles. It exits with 1 if a failure is no "
     "known bug.",
     {"fuzz --time=300", "fuzz --matmul --conv --count=5000 --seed=7 --json=found.json"},
     "time count seed shard mode lib plugin isa threads timeout fail-on verbose " REPORTS},
    {"shrink",
     "INPUT...",
     "find the smallest case that still fails",
     command_shrink,
     "Drops a failing case's attributes and cuts its sizes while the failure lasts, and prints the "
     "smallest reproducer.",
     {"shrink --matmul --dt=u8:s8:f32 --attr-post-ops=sum+relu 128x768:768x3072"},
     "lib plugin isa threads timeout seed " REPORTS},
    {"replay",
     "LOG...",
     "show where the time of a verbose log goes",
     command_replay,
     "Reads the output of ONEDNN_VERBOSE=1, makes one case of equal calls, and checks and times "
     "each here, the one with most logged time first. A LOG of - is standard input.",
     {"replay model.log", "replay model.log --mode=L --yaml=model.yaml"},
     "lib plugin isa threads match baseline resume yaml " REPORTS},
    {"export",
     "INPUT",
     "print a case as a C program that needs only oneDNN",
     command_export,
     "Prints a C program for one case. It needs only oneDNN, and exits with 1 if the result is "
     "wrong.",
     {"export --matmul --dt=u8:s8:f32 17x65:65x33 >case.c"},
     "lib isa threads seed data"},
    {"template",
     "--DRIVER",
     "print a working plug-in to start your own kernel from",
     command_template,
     "Prints the C source of a plug-in with a plain kernel for that driver. --plugin=FILE.c "
     "compiles it, and checks and times it in place of oneDNN. Every driver has one; that of "
     "--graph is for two chains.",
     {"template --matmul >mine.c", "template --sdpa >attention.c"},
     ""},
    {"report",
     "RESULT.json...",
     "merge or convert stored results",
     command_report,
     "Reads results that --json has stored, merges those of shards, and writes them in other "
     "formats or holds them against a baseline. It runs no case.",
     {"report shard1.json shard2.json --html=all.html", "report new.json --baseline=old.json"},
     "baseline threshold fail-on yaml " REPORTS},
    {"info",
     "[--lib=PATH] [--peaks]",
     "show the library, ISA, threads, peaks and shipped suites",
     command_info,
     "Loads the library as a run would, and shows what it finds. With --plugin, it lists the "
     "kernels and what they handle. --peaks measures the machine's peaks anew.",
     {"info --isa=avx2", "info --plugin=cblas"},
     "lib plugin isa threads engine gpu-model"},
    {"schema",
     "",
     "print the JSON Schema of case files",
     command_schema,
     "Prints the schema with which an editor can complete and check YAML case files.",
     {"schema >schema.json"},
     ""},
    {"help",
     "[all|man|markdown|bash]",
     "print every option, or bash completion",
     command_help,
     "Prints every command and option: for a terminal with 'all', or as a man page or Markdown. "
     "Given a command or a driver, it prints only that part.",
     {"help fuzz", "help conv", "help man >dnnprobe.1"},
     ""},
};

struct commands commands_all(void) {
    return (struct commands){commands, COUNT_OF(commands)};
}

int command_help(int count, char **arguments) {
    return help_print(commands_all(), count, arguments);
}
