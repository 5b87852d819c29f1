#include "fuzz/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct catalogue catalogue;
static struct buffer scratch_folder;
static struct keys saved_paths;

void require(bool holds, const char *what, const char *detail)
{
    if (holds)
        return;
    fprintf(stderr, "fuzz: expected that %s\n%s\n", what, detail);
    abort();
}

bool outcome(bool ok, const struct error *err)
{
    require(ok || (err->kind != ERROR_NONE && err->message[0] && !strchr(err->message, '\n')),
            "a failure has a message of one line", err->message);
    return ok;
}

const char *save(const char *name, struct fuzz_file file)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", scratch_folder.text, name);
    unlink(path); /* some file systems flush a file that is truncated and written again */
    FILE *out = fopen(path, "wb");
    require(out && fwrite(file.bytes, 1, file.length, out) == file.length && fclose(out) == 0,
            "the scratch folder can be written", path);
    uint32_t number = keys_add_text(&saved_paths, path);
    return saved_paths.items[number];
}

static void remove_scratch(void)
{
    for (size_t i = 0; i < saved_paths.count; i++)
        unlink(saved_paths.items[i]);
    rmdir(scratch_folder.text);
}

static void prepare(void)
{
    const char *parent = getenv("TMPDIR");
    struct error err = {0};
    buffer_format(&scratch_folder, "%s/packsim-fuzz-XXXXXX", parent ? parent : "/tmp");
    require(mkdtemp(scratch_folder.text), "a scratch folder can be made", scratch_folder.text);
    atexit(remove_scratch);
    require(read_catalogue(&catalogue, NULL, 0, NULL, &err), "the catalogue reads", err.message);
}

struct read_options options_of(struct fuzz_case *input)
{
    struct field *mapping = arena_allocate(&input->arena, MAX_WORDS, sizeof *mapping);
    struct read_options options = {.catalogue = &catalogue, .mapping.items = mapping};
    for (size_t i = 0; i < input->word_count; i++) {
        const char *word = input->words[i];
        size_t length = strcspn(word, "=");
        const char *name = arena_text_n(&input->arena, word, length);
        const char *value = word + length + (word[length] == '=');
        if (same_text(name, "format"))
            options.format = value;
        else if (same_text(name, "columns"))
            options.columns = value;
        else if (same_text(name, "date-order"))
            options.date_order = value;
        else if (same_text(name, "decimal"))
            options.decimal = value;
        else if (same_text(name, "region"))
            options.region = value;
        else if (same_text(name, "running"))
            options.running = true;
        else
            mapping[options.mapping.count++] = (struct field){name, value};
    }
    return options;
}

static bool is_listed(const char *name, const char *const *names)
{
    while (*names && !same_text(*names, name))
        names++;
    return *names != NULL;
}

/* Names the likeliest of the target's own formats, so that its time is not spent in the others. */
static bool choose_format(const char *path, enum input_kind kind, const char *const *formats,
                          struct read_options *options)
{
    struct error err = {0};
    struct stream *stream = stream_open(path, NULL, &err);
    enum likeness best = UNLIKE;
    for (size_t i = 0; outcome(stream != NULL, &err) && i < format_count(); i++) {
        const struct format *format = format_at(i);
        enum likeness own = is_listed(format->name, formats)
                                ? format_likeness(format, stream, kind, options)
                                : UNLIKE;
        if (own > best) {
            best = own;
            options->format = format->name;
        }
    }
    stream_close(stream);
    return best != UNLIKE;
}

void read_as_every_kind(struct fuzz_case *input, const char *const *formats)
{
    struct read_options options = options_of(input);
    const char *path = save("input", input->files[0]);
    struct error err = {0};
    struct cluster cluster = {0}, met = {0};
    struct queue_tree queues = {0};
    struct node_events events = {0};
    struct workload workload;

    workload_init(&workload);
    if (choose_format(path, INPUT_CLUSTER, formats, &options))
        outcome(read_cluster(path, &options, &cluster, &err), &err);
    if (choose_format(path, INPUT_QUEUES, formats, &options))
        outcome(read_queues(path, &options, &queues, &err), &err);
    if (choose_format(path, INPUT_EVENTS, formats, &options))
        outcome(read_events(path, &options, &events, &err), &err);
    if (input->files[1].length &&
        outcome(read_cluster(save("cluster", input->files[1]),
                             &(struct read_options){.catalogue = &catalogue}, &met, &err),
                &err))
        options.cluster = &met;
    if (choose_format(path, INPUT_WORKLOAD, formats, &options))
        outcome(read_workload(path, &options, &workload, &err), &err);

    workload_release(&workload);
    node_events_release(&events);
    queue_tree_release(&queues);
    cluster_release(&met);
    cluster_release(&cluster);
}

/* Returns where the first file begins. */
static size_t split_words(struct fuzz_case *input, const char *text)
{
    if (!starts_with(text, "%% "))
        return 0;
    size_t length = strcspn(text, "\n");
    char *rest = NULL;
    for (char *word = strtok_r(arena_text_n(&input->arena, text + 2, length - 2), " ", &rest);
         word && input->word_count < MAX_WORDS; word = strtok_r(NULL, " ", &rest))
        input->words[input->word_count++] = word;
    return length + (text[length] == '\n');
}

static void split_files(struct fuzz_case *input, const char *text, size_t size)
{
    static const char mark[] = "\n%%\n";
    for (size_t i = 0; i < MAX_FILES; i++) {
        const char *next = i + 1 < MAX_FILES ? strstr(text, mark) : NULL;
        size_t length = next ? (size_t)(next - text) + 1 : size;
        size_t taken = next ? length + strlen(mark) - 1 : size;
        input->files[i] = (struct fuzz_file){arena_text_n(&input->arena, text, length), length};
        text += taken;
        size -= taken;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!scratch_folder.text)
        prepare();
    struct fuzz_case input = {0};
    const char *text = arena_text_n(&input.arena, size ? (const char *)data : "", size);
    size_t start = split_words(&input, text);
    split_files(&input, text + start, size - start);
    fuzz_one(&input);
    arena_release(&input.arena);
    return 0;
}
