/* Names, secrets and what launchers say. */
#include "support.h"

#include <string.h>

#include "base/launcher.h"
#include "base/secrets.h"
#include "model/names.h"

static void symbols_become_names(void **state)
{
    (void)state;
    static const struct {
        const char *symbol;
        bool is_fortran;
        const char *name;
    } cases[] = {
        {"solve.constprop.0", false, "solve"},
        {"memcpy@GLIBC_2.14", false, "memcpy"},
        {"trailing_", false, "trailing_"},
        {"trailing_", true, "trailing"},
        {"__grid_MOD_relax.isra.0", true, "grid::relax"},
        {"__grid.impl_MOD_relax", true, "grid::relax"},
        {"_ZN4Grid4stepEd.cold", false, "Grid::step(double)"},
        {"_Znonsense", false, "_Znonsense"},
        {".omp_outlined.", false, ".omp_outlined"},
        {"", true, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name = name_from_symbol(cases[i].symbol, cases[i].is_fortran);
        assert_string_equal(name, cases[i].name);
    }
}

static void long_names_keep_their_class_and_function(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"plain", "plain"},
        {"(recording off)", "(recording off)"},
        {"LAMMPS_NS::PairLJCut::compute(int, int)", "PairLJCut::compute"},
        {"void a::Grid<std::pair<int, int> >::step<2>(double) const", "Grid::step"},
        {"Grid::operator()(int) const", "Grid::operator()"},
        {"operator<<(std::ostream&, Grid const&)", "operator<<"},
        {"(anonymous namespace)::helper(int)", "helper"},
        {"apply_operator(double*, int)", "apply_operator"},
        {"operators::Laplace<double>::apply(int)", "Laplace::apply"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name = name_shortened(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void any_text_can_be_a_name(void **state)
{
    (void)state;
    static const char *const parts[] = {"(",      ")",        "<", ">",  "::",    ":", " ",
                                        " const", "operator", "a", "__", "_MOD_", ".", "_"};
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        char text[100] = "", *end = text;
        for (int i = round % 8; i >= 0; i--)
            end = stpcpy(end, parts[next_random(&seed) % COUNT_OF(parts)]);
        AUTO_FREE char *exact = format_string("%s", text); /* so that the sanitizer sees its ends */
        AUTO_FREE char *shortened = name_shortened(exact);
        AUTO_FREE char *name = name_from_symbol(exact, true);
        assert_in_range(strlen(shortened), 1, strlen(text));
        assert_in_range(strlen(name), 1, strlen(text));
    }
}

static void secrets_are_cut_off(void **state)
{
    (void)state;
    /* The word before, the word, and what may be stored of it. */
    static const char *const cases[][3] = {
        {"", "--password=x", "--password="},
        {"--api-key", "x", ""},
        {"", "AWS_SECRET_ACCESS_KEY=x", "AWS_SECRET_ACCESS_KEY="},
        {"", "--env=TOKEN=x", "--env=TOKEN="},
        {"", "https://me:x@host/path", "https://"},
        {"", "https://host/a@b", "https://host/a@b"},
        {"", "--keyspace=5", "--keyspace=5"},
        {"--auth", "--verbose", "--verbose"},
        {"--token=x", "input", "input"},
        {"key", "input", "input"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(secret_safe_length(cases[i][0], cases[i][1]), strlen(cases[i][2]));
}

static void the_innermost_launcher_gives_the_rank(void **state)
{
    (void)state;
    char *environment[] = {"OMPI_COMM_WORLD_RANK=5", "OMPI_COMM_WORLD_SIZE=8", "SLURM_STEP_ID=0",
                           "SLURM_STEP_NUM_TASKS=2", "SLURM_PROCID=1",         NULL};
    assert_int_equal(launcher_seat(environment).rank, 5);
    assert_int_equal(launcher_seat(environment).size, 8);
    assert_int_equal(launcher_seat(environment + 2).rank, 1);
    assert_int_equal(launcher_seat(environment + 2).size, 2);
    /* A batch script is in no step. */
    assert_int_equal(launcher_seat(environment + 3).rank, -1);
    assert_int_equal(launcher_job(environment + 3), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_become_names),
        cmocka_unit_test(long_names_keep_their_class_and_function),
        cmocka_unit_test(any_text_can_be_a_name),
        cmocka_unit_test(secrets_are_cut_off),
        cmocka_unit_test(the_innermost_launcher_gives_the_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
