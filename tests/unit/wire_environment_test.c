#include "base_support.h"
#include "wire/linux/environment.h"
#include "wire/linux/hello.h"

#define AGENT "/opt/" HELLO_AGENT_NAME
#define OLD_AGENT "/old/" HELLO_AGENT_NAME
#define SESSION HELLO_VARIABLE "=+new"
#define OLD_SESSION HELLO_VARIABLE "=+old"
#define LIST(...) ((char *[]){__VA_ARGS__, NULL})

static char *nothing[] = {NULL};

static void expect_list(char **found, char **expected) {
    for (; *expected; found++, expected++) {
        assert_non_null(*found);
        assert_string_equal(*found, *expected);
    }
    assert_null(*found);
}

// cmocka's allocator notices a write past the room that was asked for.
static void expect_rewritten(char **environment, const char *agent, char **expected) {
    void *room = test_malloc(environment_room(environment, agent));
    expect_list(environment_rewrite(environment, agent, agent ? SESSION : NULL, room), expected);
    test_free(room);
}

TEST(the_last_of_a_name_counts) {
    char **environment = LIST("A=1", "AB=2", "A", "A=3=4", "EMPTY=");
    assert_string_equal(environment_get(environment, "A"), "3=4");
    assert_string_equal(environment_get(environment, "EMPTY"), "");
    assert_null(environment_get(environment, "B"));
    assert_null(environment_get(NULL, "A"));
}

TEST(the_agent_comes_first_and_once) {
    expect_rewritten(NULL, AGENT, LIST("LD_PRELOAD=" AGENT, SESSION));
    expect_rewritten(LIST("LD_PRELOAD=", "LD_PRELOADED=x"), AGENT,
                     LIST("LD_PRELOADED=x", "LD_PRELOAD=" AGENT, SESSION));
    expect_rewritten(LIST("LD_PRELOAD=ignored.so", "A=1", "LD_PRELOAD=a.so b.so"), AGENT,
                     LIST("A=1", "LD_PRELOAD=" AGENT ":a.so b.so", SESSION));
    expect_rewritten(LIST(OLD_SESSION, "LD_PRELOAD=a.so:" OLD_AGENT " b.so"), AGENT,
                     LIST("LD_PRELOAD=" AGENT ":a.so:b.so", SESSION));
}

TEST(a_copy_without_the_agent_keeps_other_libraries) {
    expect_rewritten(NULL, NULL, nothing);
    expect_rewritten(LIST("LD_PRELOAD=" AGENT, "A=1", SESSION), NULL, LIST("A=1"));
    expect_rewritten(LIST("LD_PRELOAD=" AGENT ":a.so"), NULL, LIST("LD_PRELOAD=a.so"));
}

TEST(hiding_restores_what_the_user_had) {
    char shared[] = "LD_PRELOAD=" AGENT ":a.so b.so", alone[] = "LD_PRELOAD=" AGENT;
    char **environment = LIST(SESSION, "A=1", shared, "B=2");
    environment_hide(environment);
    expect_list(environment, LIST("A=1", "LD_PRELOAD=a.so b.so", "B=2"));
    environment = LIST(alone, SESSION);
    environment_hide(environment);
    assert_true(!environment[0] && !environment[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_of_a_name_counts),
        cmocka_unit_test(the_agent_comes_first_and_once),
        cmocka_unit_test(a_copy_without_the_agent_keeps_other_libraries),
        cmocka_unit_test(hiding_restores_what_the_user_had),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
