/* Rank sets and maps, against plain arrays. */
#include "support.h"

#include "base/map.h"
#include "model/ranks.h"

static void a_rank_set_equals_a_bitmap(void **state)
{
    (void)state;
    enum { RANKS = 200 };
    for (uint64_t round = 0; round < 100; round++) {
        uint64_t seed = round;
        bool expected[RANKS] = {0};
        AUTO_RANK_SET set = {0};
        for (int i = 0; i < 30; i++) {
            int first = (int)(next_random(&seed) % (RANKS - 10)),
                last = first + (int)(next_random(&seed) % 10);
            rank_set_add(&set, first, last);
            while (first <= last)
                expected[first++] = true;
        }
        size_t size = 0, spans = 0;
        for (int rank = 0; rank < RANKS; rank++) {
            assert_int_equal(rank_set_has(&set, rank), expected[rank]);
            size += expected[rank];
            spans += expected[rank] && !(rank && expected[rank - 1]);
        }
        assert_int_equal(rank_set_size(&set), size);
        assert_int_equal(set.spans.count, spans);
    }
}

static void rank_lists_are_read_and_written(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"3", "rank 3"},
        {"5, 0,2-4", "ranks 0,2-5"},
        {"2147483647,0-2147483646", "ranks 0-2147483647"},
        {"1,3,5,7,9,11,13,15,17", "ranks 1,3,5,7,9,11,... (9)"},
        {""},
        {"a"},
        {"-1"},
        {"1-"},
        {"3-2"},
        {"1,,2"},
        {"1;2"},
        {"2147483648"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_RANK_SET set = {0};
        struct error *error = rank_set_parse(&set, cases[i][0]);
        assert_int_equal(!error, cases[i][1] != NULL);
        error_free(error);
        AUTO_FREE char *text = rank_set_text(&set, 20);
        if (cases[i][1])
            assert_string_equal(text, cases[i][1]);
    }
}

static void a_map_keeps_its_keys_as_it_grows(void **state)
{
    (void)state;
    enum { KEYS = 50000 };
    AUTO_MAP map = {0};
    assert_int_equal(map_get(&map, "", 0), MAP_ABSENT);
    *map_put(&map, "", 0) = 1;
    *map_put(&map, "", 1) = 2;
    for (uint32_t key = 0; key < KEYS; key += 2)
        *map_put(&map, &key, sizeof key) = 3 * key;
    for (uint32_t key = 0; key < KEYS; key++)
        assert_int_equal(map_get(&map, &key, sizeof key), key % 2 ? MAP_ABSENT : 3 * key);
    assert_int_equal(*map_put(&map, "", 0), 1);
    assert_int_equal(*map_put(&map, "", 1), 2);
    assert_int_equal(map.count, KEYS / 2 + 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_set_equals_a_bitmap),
        cmocka_unit_test(rank_lists_are_read_and_written),
        cmocka_unit_test(a_map_keeps_its_keys_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
