/* The functions of the C library that are plain loops. They are inlined into a kernel like its own helpers. */

typedef unsigned long size_t;
typedef const unsigned char *bytes;
#define DEFINE __attribute__((weak)) /* a program's own function of the same name wins */

DEFINE int memcmp(const void *a, const void *b, size_t n) {
  for (size_t i = 0; i < n; i++)
    if (((bytes)a)[i] != ((bytes)b)[i]) return ((bytes)a)[i] - ((bytes)b)[i];
  return 0;
}

DEFINE int bcmp(const void *a, const void *b, size_t n) { return memcmp(a, b, n); }

DEFINE void *memchr(const void *s, int c, size_t n) {
  for (size_t i = 0; i < n; i++)
    if (((bytes)s)[i] == (unsigned char)c) return (char *)s + i;
  return 0;
}

DEFINE size_t strlen(const char *s) {
  size_t n = 0;
  while (s[n]) n++;
  return n;
}

DEFINE size_t strnlen(const char *s, size_t most) {
  size_t n = 0;
  while (n < most && s[n]) n++;
  return n;
}

DEFINE int strcmp(const char *a, const char *b) {
  size_t i = 0;
  while (a[i] && a[i] == b[i]) i++;
  return ((bytes)a)[i] - ((bytes)b)[i];
}

DEFINE int strncmp(const char *a, const char *b, size_t n) {
  for (size_t i = 0; i < n; i++)
    if (!a[i] || a[i] != b[i]) return ((bytes)a)[i] - ((bytes)b)[i];
  return 0;
}

DEFINE char *strcpy(char *to, const char *from) {
  for (size_t i = 0; (to[i] = from[i]); i++) {}
  return to;
}

DEFINE char *strncpy(char *to, const char *from, size_t n) {
  size_t i = 0;
  for (; i < n && from[i]; i++) to[i] = from[i];
  for (; i < n; i++) to[i] = 0;
  return to;
}

DEFINE char *strcat(char *to, const char *from) {
  strcpy(to + strlen(to), from);
  return to;
}

DEFINE char *strncat(char *to, const char *from, size_t n) {
  char *end = to + strlen(to);
  size_t i = 0;
  for (; i < n && from[i]; i++) end[i] = from[i];
  end[i] = 0;
  return to;
}

DEFINE char *strchr(const char *s, int c) {
  size_t i = 0;
  while (s[i] && s[i] != (char)c) i++;
  return s[i] == (char)c ? (char *)s + i : 0;
}

DEFINE char *strrchr(const char *s, int c) {
  long last = -1, i = 0;
  do last = s[i] == (char)c ? i : last;
  while (s[i++]);
  return last < 0 ? 0 : (char *)s + last;
}

DEFINE char *strstr(const char *text, const char *word) {
  for (size_t start = 0;; start++) {
    size_t i = 0;
    while (word[i] && text[start + i] == word[i]) i++;
    if (!word[i]) return (char *)text + start;
    if (!text[start + i]) return 0;
  }
}

DEFINE size_t strspn(const char *s, const char *accepted) {
  size_t n = 0;
  while (s[n] && strchr(accepted, s[n])) n++;
  return n;
}

DEFINE size_t strcspn(const char *s, const char *rejected) {
  size_t n = 0;
  while (!strchr(rejected, s[n])) n++;
  return n;
}

/* The classes of the "C" locale. */
DEFINE int isdigit(int c) { return (unsigned)c - '0' < 10; }
DEFINE int islower(int c) { return (unsigned)c - 'a' < 26; }
DEFINE int isupper(int c) { return (unsigned)c - 'A' < 26; }
DEFINE int isalpha(int c) { return islower(c | 32); }
DEFINE int isalnum(int c) { return isalpha(c) | isdigit(c); }
DEFINE int isxdigit(int c) { return isdigit(c) | (((unsigned)c | 32) - 'a' < 6); }
DEFINE int isblank(int c) { return (c == ' ') | (c == '\t'); }
DEFINE int isspace(int c) { return (c == ' ') | ((unsigned)c - '\t' < 5); }
DEFINE int isprint(int c) { return (unsigned)c - ' ' < 95; }
DEFINE int isgraph(int c) { return (unsigned)c - '!' < 94; }
DEFINE int iscntrl(int c) { return ((unsigned)c < ' ') | (c == 127); }
DEFINE int ispunct(int c) { return isgraph(c) & !isalnum(c); }
DEFINE int tolower(int c) { return isupper(c) ? c | 32 : c; }
DEFINE int toupper(int c) { return islower(c) ? c & ~32 : c; }

DEFINE long atol(const char *s) {
  size_t i = 0;
  unsigned long number = 0;
  while (isspace(s[i])) i++;
  int negative = s[i] == '-';
  for (i += negative | (s[i] == '+'); isdigit(s[i]); i++) number = 10 * number + (s[i] - '0');
  return negative ? -number : number;
}

DEFINE int atoi(const char *s) { return atol(s); }
