#include "base/buffer.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/sorted.h"
#include "base/string_pool.h"
#include "base_support.h"

static void check_map_against_an_array(uint64_t seed, size_t key_count) {
    uint64_t keys[512] = {0, UINT64_MAX};
    uint32_t values[512] = {0};
    for (size_t index = 2; index < key_count; index++)
        keys[index] = (uint64_t)index << (seed % 2 ? 4 : 48);
    Map map = {0};
    for (int step = 0; step < 4000; step++) {
        size_t chosen = random_below(&seed, key_count), count = 0;
        values[chosen] = random_below(&seed, 3) ? (uint32_t)random_next(&seed) | 1 : 0;
        if (values[chosen])
            map_set(&map, keys[chosen], values[chosen]);
        else
            map_remove(&map, keys[chosen]);
        for (size_t index = 0; index < key_count; index++) {
            assert_int_equal(map_get(&map, keys[index]), values[index]);
            count += values[index] != 0;
        }
        assert_int_equal(map.count, count);
    }
    map_free(&map);
    assert_int_equal(map_get(&map, keys[1]), 0);
}

TEST(map_agrees_with_an_array) {
    // In a small table, runs of entries often wrap around its end.
    for (uint64_t seed = 0; seed < 20; seed++)
        check_map_against_an_array(seed, 3 + seed);
    check_map_against_an_array(1, 512);
    check_map_against_an_array(2, 512);
}

TEST(varints_have_the_documented_bytes) {
    Buffer buffer = {0};
    buffer_put_varint(&buffer, 127);
    buffer_put_varint(&buffer, 300);
    assert_int_equal(buffer.size, 3);
    assert_memory_equal(buffer.bytes, "\x7f\xac\x02", 3);
    buffer_put_varint(&buffer, UINT64_MAX);
    assert_int_equal(buffer.size, 3 + VARINT_MAX_BYTES);
    buffer_free(&buffer);
    assert_int_equal(zigzag_encode((uint64_t)-1), 1);
    assert_int_equal(zigzag_encode(1), 2);
    assert_int_equal(zigzag_encode((uint64_t)INT64_MIN), UINT64_MAX);
}

TEST(both_writers_make_the_same_varints) {
    for (unsigned bits = 0; bits < 64; bits++) {
        for (uint64_t less = 0; less < 3; less++) {
            uint8_t plain[VARINT_MAX_BYTES], even[VARINT_MAX_BYTES];
            uint64_t value = (UINT64_C(1) << bits) - less;
            size_t size = (size_t)(varint_write(plain, value) - plain);
            assert_ptr_equal(varint_write_evenly(even, value), even + size);
            assert_memory_equal(plain, even, size);
        }
    }
}

TEST(numbers_and_texts_come_back) {
    Buffer buffer = {0};
    uint64_t seed = 1;
    for (int index = 0; index < 5000; index++) {
        buffer_put_varint(&buffer, zigzag_encode(random_bits(&seed, 64)));
        buffer_put_text(&buffer, index % 2 ? "text" : NULL);
    }
    Cursor cursor = cursor_over(buffer.bytes, buffer.size);
    seed = 1;
    for (int index = 0; index < 5000; index++) {
        assert_int_equal(zigzag_decode(cursor_varint(&cursor)), random_bits(&seed, 64));
        Cursor text = cursor_sized(&cursor);
        assert_int_equal(cursor_left(&text), index % 2 ? 4 : 0);
        assert_memory_equal(text.next, "text", cursor_left(&text));
    }
    assert_false(cursor.failed);
    assert_int_equal(cursor_left(&cursor), 0);
    buffer_free(&buffer);
}

TEST(reading_past_the_end_fails) {
    uint8_t endless[VARINT_MAX_BYTES + 1] = {0};
    memset(endless, 0x81, VARINT_MAX_BYTES);
    for (size_t size = 0; size <= sizeof endless; size++) {
        Cursor cursor = cursor_over(size ? endless : NULL, size);
        assert_int_equal(cursor_varint(&cursor), 0);
        assert_true(cursor.failed);
    }
    Cursor cursor = cursor_over("\5four", 5), text = cursor_sized(&cursor);
    assert_true(cursor.failed && text.failed);
    assert_int_equal(cursor_left(&cursor) + cursor_left(&text), 0);
}

TEST(pool_numbers_each_distinct_string_once) {
    StringPool pool = {0};
    const char *first = string_pool_keep(&pool, "first");
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t number = 2; number < 3000; number++) {
            char text[32];
            snprintf(text, sizeof text, "a common prefix %u", (unsigned)number);
            assert_int_equal(string_pool_add(&pool, text, strlen(text)), number);
            assert_string_equal(string_pool_text(&pool, number), text);
        }
    }
    assert_ptr_equal(string_pool_keep(&pool, "first"), first);
    assert_int_equal(string_pool_add(&pool, "first and more", 5), 1);
    assert_int_equal(string_pool_add(&pool, "first\0hidden", 12), 1);
    assert_string_equal(string_pool_text(&pool, string_pool_add(&pool, NULL, 0)), "");
    assert_null(string_pool_text(&pool, 0));
    string_pool_free(&pool);
}

TEST(sorted_search_agrees_with_counting) {
    typedef struct {
        char padding;
        uint64_t key;
    } Item;
    ARRAY_OF(Item) array = {0};
    for (uint64_t seed = 1, last = 0; array.count < 40; last += random_below(&seed, 3)) {
        for (uint64_t key = 0; key <= last + 1; key++) {
            size_t count = 0;
            for (size_t index = 0; index < array.count; index++)
                count += array.items[index].key <= key;
            assert_int_equal(SORTED_COUNT_UP_TO(array, key, key), count);
        }
        assert_int_equal(SORTED_COUNT_UP_TO(array, key, UINT64_MAX), array.count);
        ARRAY_PUSH(array, (Item){.key = last});
    }
    free(array.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(varints_have_the_documented_bytes),
        cmocka_unit_test(both_writers_make_the_same_varints),
        cmocka_unit_test(numbers_and_texts_come_back),
        cmocka_unit_test(reading_past_the_end_fails),
        cmocka_unit_test(pool_numbers_each_distinct_string_once),
        cmocka_unit_test(sorted_search_agrees_with_counting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
