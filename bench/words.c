/* Integer work with short blocks and many calls, which is where following branches costs most: it makes up
 * words, counts them in a hash table, sorts them and matches them against a pattern. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 60000, SLOTS = 1 << 17, ROUNDS = 4 };

static struct word {
    char text[16];
    unsigned count;
} table[SLOTS];

static void count_word(const char *text)
{
    unsigned hash = 5381;
    for (const char *at = text; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    while (table[hash % SLOTS].count && strcmp(table[hash % SLOTS].text, text) != 0)
        hash++;
    strcpy(table[hash % SLOTS].text, text); // NOLINT(clang-analyzer-security.insecureAPI.strcpy): words fit
    table[hash % SLOTS].count++;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(((const struct word *)a)->text, ((const struct word *)b)->text);
}

int main(void)
{
    unsigned matches = 0;
    for (int round = 0; round < ROUNDS; round++) {
        memset(table, 0, sizeof table);
        for (int made = 0; made < WORDS; made++) {
            char text[16];
            snprintf(text, sizeof text, "%c%x", 'a' + rand() % 26, (unsigned)rand() % 1000003);
            count_word(text);
        }
        qsort(table, SLOTS, sizeof *table, by_text);
        for (int at = 0; at < SLOTS; at++)
            matches += fnmatch("[a-m]*f?", table[at].text, 0) == 0;
    }
    printf("%u\n", matches);
    return 0;
}
