#include "support/test.h"

#include "base/memory.h"
#include "report/files/folder.h"

#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct input_paths no_inputs;

static int enter_empty_folder(void **state)
{
    char *path = *state = duplicate_text("/tmp/packsim-test-XXXXXX");
    return !mkdtemp(path) || chdir(path);
}

static int remove_entry(const char *path, const struct stat *entry, int kind, struct FTW *walk)
{
    (void)entry, (void)kind, (void)walk;
    return remove(path);
}

static int remove_folder(void **state)
{
    int status = chdir("/") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return status;
}

static void expect_file(const char *path, const char *expected)
{
    char text[64] = "";
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    assert_int_equal(fread(text, 1, sizeof text - 1, file), strlen(expected));
    fclose(file);
    assert_string_equal(text, expected);
}

static bool put(const char *path, const char *text)
{
    struct error err;
    struct buffer buffer = {0};
    buffer_add(&buffer, text);
    bool written = output_write(path, &buffer, no_inputs, &err);
    buffer_release(&buffer);
    return written;
}

/* An open folder "out" with a draft of each one-letter file in `names`. */
static struct folder *draft(const char *names, const char *text)
{
    struct error err;
    struct folder *folder = folder_open("out", no_inputs, &err);
    assert_non_null(folder);
    for (; *names; names++) {
        FILE *file = folder_begin(folder, (char[]){*names, '\0'}, &err);
        assert_non_null(file);
        fputs(text, file);
        assert_true(folder_end(folder, &err));
    }
    return folder;
}

static bool commit(struct folder *folder)
{
    struct error err;
    bool committed = folder_commit(folder, &err);
    folder_close(folder);
    return committed;
}

static void a_result_replaces_the_earlier_one_only_on_commit(void **state)
{
    (void)state;
    assert_true(commit(draft("ab", "old")));
    struct folder *folder = draft("cb", "new");
    expect_file("out/b", "old");
    assert_true(access("out/c", F_OK) != 0);
    assert_true(commit(folder));
    assert_true(access("out/a", F_OK) != 0);
    expect_file("out/b", "new");
    assert_true(folder_lists("out", "c") && !folder_lists("out", "a"));
}

static void a_commit_that_fails_halfway_is_undone(void **state)
{
    (void)state;
    assert_true(commit(draft("ab", "old")));
    struct folder *folder = draft("abc", "new");
    assert_true(make_folders("out/c/in-the-way"));
    assert_false(commit(folder));
    expect_file("out/a", "old");
    expect_file("out/b", "old");
    assert_true(access("out/" FOLDER_INCOMPLETE, F_OK) != 0);
}

static void a_journal_lasts_until_a_commit(void **state)
{
    (void)state;
    struct folder *folder = draft("a", "");
    char *journal = duplicate_text(folder_journal(folder, "runs"));
    assert_true(put(journal, "1,2"));
    folder_close(folder);
    folder = draft("a", "");
    expect_file(folder_journal(folder, "runs"), "1,2");
    assert_true(commit(folder));
    assert_true(access(journal, F_OK) != 0);
    free(journal);
}

static void a_folder_has_one_writer_and_leaves_no_trace(void **state)
{
    (void)state;
    struct error err;
    struct folder *folder = draft("a", "");
    assert_null(folder_open("out", no_inputs, &err));
    assert_contains(err.message, "another packsim");
    folder_close(folder);
    assert_true(access("out", F_OK) != 0);
    assert_null(folder_open("", no_inputs, &err));
}

static void the_list_names_no_file_outside_the_folder(void **state)
{
    (void)state;
    assert_true(put("mine", "kept") && put("out/.packsim-files", "../mine\n"));
    assert_true(commit(draft("a", "")));
    expect_file("mine", "kept");
}

static void a_file_keeps_its_link_and_its_mode(void **state)
{
    (void)state;
    struct stat found;
    assert_true(put("deep/er/file", "old") && chmod("deep/er/file", 0600) == 0);
    assert_true(symlink("deep/er/file", "link") == 0 && put("link", "new"));
    expect_file("deep/er/file", "new");
    assert_true(stat("link", &found) == 0 && (found.st_mode & 0777) == 0600);
    assert_true(put("/dev/null", "gone") && !put("deep", "") && !put("link/below", ""));
}

static void an_abandoned_file_leaves_the_earlier_one(void **state)
{
    (void)state;
    struct output output;
    struct error err;
    assert_true(put("in/file", "old") && output_open(&output, "in/file", no_inputs, &err));
    fputs("new", output.file);
    output_abandon(&output);
    expect_file("in/file", "old");
    assert_false(output_open(&output, "in/../in/file",
                             (struct input_paths){(const char *[]){NULL, "in/file"}, 2}, &err));
    assert_int_equal(err.kind, ERROR_INPUT);
    assert_true(unlink("in/file") == 0 && rmdir("in") == 0);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_empty_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_result_replaces_the_earlier_one_only_on_commit),
        IN_FOLDER(a_commit_that_fails_halfway_is_undone),
        IN_FOLDER(a_journal_lasts_until_a_commit),
        IN_FOLDER(a_folder_has_one_writer_and_leaves_no_trace),
        IN_FOLDER(the_list_names_no_file_outside_the_folder),
        IN_FOLDER(a_file_keeps_its_link_and_its_mode),
        IN_FOLDER(an_abandoned_file_leaves_the_earlier_one),
    };
    return RUN_TESTS(tests);
}
