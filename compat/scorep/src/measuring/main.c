#include "measuring/measuring.h"

#include "cli/allocator.h"

#include <locale.h>

int main(int argc, char **argv)
{
    static const struct named_command commands[] = {
        {SCOREP_MEASURER, measure_execute}, {"scorep-score", score_execute},
        {"scalasca", scalasca_execute},     {"scan", scan_execute},
        {"square", square_execute},         {0}};
    allocator_insist();
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "en_US.UTF-8");
    return argc ? commands_run(commands, argv) : 1;
}
