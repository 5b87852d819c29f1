#include "report/escape.h"

#include "base/unicode.h"

#include <ctype.h>

static bool is_among(uint32_t code, const char *set)
{
    return code > 0 && code < 0x80 && strchr(set, (int)code);
}

static void add_visible(struct buffer *out, const struct character *letter)
{
    if (is_control_character(letter->code))
        buffer_add(out, " ");
    else
        buffer_add_n(out, letter->bytes, letter->length);
}

void escape_terminal(struct buffer *out, const char *text)
{
    for (struct character letter; next_character(&text, &letter);)
        add_visible(out, &letter);
}

void escape_json(struct buffer *out, const char *text)
{
    text = text ? text : "";
    /* Most texts are keys, which need no decoding. */
    size_t plain = 0;
    while ((text[plain] >= 'a' && text[plain] <= 'z') || text[plain] == '_')
        plain++;
    buffer_add(out, "\"");
    buffer_add_n(out, text, plain);
    text += plain;
    for (struct character letter; next_character(&text, &letter);) {
        if (is_among(letter.code, "\"\\"))
            buffer_format(out, "\\%c", (int)letter.code);
        else if (letter.code == '\n')
            buffer_add(out, "\\n");
        else if (is_control_character(letter.code))
            buffer_format(out, "\\u%04x", letter.code);
        else
            buffer_add_n(out, letter.bytes, letter.length);
    }
    buffer_add(out, "\"");
}

void escape_xml(struct buffer *out, const char *text)
{
    for (struct character letter; next_character(&text, &letter);) {
        if (is_among(letter.code, "&<>"))
            buffer_add(out, letter.code == '&' ? "&amp;" : letter.code == '<' ? "&lt;" : "&gt;");
        else if (is_among(letter.code, "\"'\n\t"))
            buffer_format(out, "&#%u;", letter.code);
        else if (letter.code == 0xfffe || letter.code == 0xffff) /* not allowed in XML */
            buffer_add(out, " ");
        else
            add_visible(out, &letter);
    }
}

static bool is_word_letter(char letter)
{
    return (letter >= '0' && letter <= '9') || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

void escape_markdown(struct buffer *out, const char *text)
{
    bool in_word = false;
    for (struct character letter; next_character(&text, &letter);) {
        /* An underscore inside a word is plain, which keeps metric names easy to read and find. */
        bool plain = letter.code == '_' && in_word && is_word_letter(*text);
        if (is_among(letter.code, "&<>")) {
            escape_xml(out, (char[]){letter.bytes[0], '\0'});
        } else {
            if (!plain && is_among(letter.code, "\\`*_[]|~#$@"))
                buffer_add(out, "\\");
            add_visible(out, &letter);
        }
        in_word = is_word_letter(letter.bytes[0]);
    }
}

static const char *latex_command(uint32_t code)
{
    static const struct {
        uint32_t code;
        const char *command;
    } commands[] = {
        {'\\', "\\textbackslash{}"},
        {'~', "\\textasciitilde{}"},
        {'^', "\\textasciicircum{}"},
        {'<', "\\textless{}"},
        {'>', "\\textgreater{}"},
        {'|', "\\textbar{}"},
        {'`', "\\textasciigrave{}"},
        {'[', "{[}"}, /* after a row's \\, these two would be read as its options */
        {'*', "{*}"},
        {0xb1, "$\\pm$"},
        {0xd7, "$\\times$"},
        {REPLACEMENT_CHARACTER, "?"},
    };
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (commands[i].code == code)
            return commands[i].command;
    return NULL;
}

void escape_latex(struct buffer *out, const char *text)
{
    for (struct character letter; next_character(&text, &letter);) {
        const char *command = latex_command(letter.code);
        if (command)
            buffer_add(out, command);
        else if (is_among(letter.code, "#$%&_{}"))
            buffer_format(out, "\\%c", (int)letter.code);
        else if (letter.code == '-' && *text == '-')
            buffer_add(out, "-{}");
        else
            add_visible(out, &letter);
    }
}

void escape_csv(struct buffer *out, const char *text)
{
    if (!text || !*text)
        return;
    size_t length = strlen(text);
    const char *first = text;
    while (*first == '\'')
        first++;
    bool formula = is_among((unsigned char)*first, "=+-@\t\r");
    /* Readers trim bare spaces, skip "#" lines, and may split at semicolons or tabs. */
    bool quoted = text[strcspn(text, ",;\"\t\r\n")] || text[0] == ' ' || text[0] == '#' ||
                  text[length - 1] == ' ';
    if (quoted)
        buffer_add(out, "\"");
    if (formula)
        buffer_add(out, "'");
    for (const char *quote; quoted && (quote = strchr(text, '"')); text = quote + 1) {
        buffer_add_n(out, text, (size_t)(quote - text) + 1);
        buffer_add(out, "\"");
    }
    buffer_add(out, text);
    if (quoted)
        buffer_add(out, "\"");
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (struct character letter; next_character(&text, &letter);)
        width += character_width(letter.code);
    return width;
}

void text_shorten(struct buffer *out, const char *text, size_t width)
{
    size_t whole = text_width(text);
    if (whole <= width) {
        escape_terminal(out, text);
        return;
    }
    size_t kept = width > 3 ? width - 3 : 0;
    size_t column = 0;
    bool cut = false;
    for (struct character letter; next_character(&text, &letter);) {
        size_t end = column + character_width(letter.code);
        if (end <= kept - kept / 2 || column >= whole - kept / 2) {
            add_visible(out, &letter);
        } else if (!cut) {
            buffer_add_n(out, "...", width - kept);
            cut = true;
        }
        column = end;
    }
}

/* Colour codes take no room. */
static size_t last_line_width(const struct buffer *out)
{
    const char *line = buffer_text(out) + out->length;
    while (line > buffer_text(out) && line[-1] != '\n')
        line--;
    size_t width = text_width(line);
    for (; (line = strchr(line, '\033')); line++)
        width -= strcspn(line, "m") + 1;
    return width;
}

/* A time keeps its unit: "57 min" is one word. */
static size_t word_length(const char *text)
{
    static const char *const units[] = {" s", " min", " h", " d"};
    size_t length = strcspn(text, " ");
    for (size_t i = 0; i < COUNT_OF(units) && isdigit((unsigned char)text[length - 1]); i++) {
        size_t end = length + strlen(units[i]);
        if (!starts_with(text + length, units[i]) || !strchr(" ,.;:)", text[end]))
            continue;
        return end + strcspn(text + end, " ");
    }
    return length;
}

void text_wrap(struct buffer *out, const char *text, size_t indent, size_t width)
{
    SCOPED(buffer) clean = {0}, word = {0};
    escape_terminal(&clean, text);
    size_t column = last_line_width(out);
    bool first = true;
    for (const char *at = buffer_text(&clean); *(at += strspn(at, " ")); at += word.length) {
        buffer_clear(&word);
        buffer_add_n(&word, at, word_length(at));
        size_t word_width = text_width(word.text);
        if (!first && column + 1 + word_width > width) {
            buffer_format(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (!first) {
            buffer_add(out, " ");
            column++;
        }
        buffer_add(out, word.text);
        column += word_width;
        first = false;
    }
    buffer_add(out, "\n");
}
