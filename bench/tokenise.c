/* The floor for any run: libcsv splitting a file into fields, and nothing else. */
#include <csv.h>
#include <stdio.h>

static void count_field(void *field, size_t length, void *fields)
{
    (void)field;
    (void)length;
    ++*(size_t *)fields;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    struct csv_parser parser;
    if (!file || csv_init(&parser, CSV_STRICT) != 0) {
        fputs("usage: tokenise FILE.csv\n", stderr);
        return 2;
    }
    static char piece[1 << 16];
    size_t fields = 0;
    for (size_t length; (length = fread(piece, 1, sizeof piece, file)) > 0;)
        if (csv_parse(&parser, piece, length, count_field, NULL, &fields) != length)
            return 2;
    csv_fini(&parser, count_field, NULL, &fields);
    csv_free(&parser);
    fclose(file);
    printf("%zu fields\n", fields);
    return 0;
}
