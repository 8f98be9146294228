/*
 * browse <SCRIPT: drives pages in headless Chromium, with real key and mouse events, through
 * the DevTools protocol on a pipe. It fails on an exception in the page or a request for anything
 * but the pages that it is given. A line of the script is one of:
 *   size WIDTH HEIGHT [SCALE]
 *   define SCRIPT        runs it in each page that loads from now on
 *   open PAGE[#VIEW]     a file, or about:blank
 *   load EXPRESSION      JavaScript that makes a page load, such as location.reload()
 *   key NAME             such as Enter, Shift+Tab or /
 *   type TEXT
 *   hover EXPRESSION     JavaScript that gives [x, y]
 *   click EXPRESSION
 *   drag EXPRESSION      gives [x, y, x, y], and then true to hold Shift
 *   print EXPRESSION
 *   screenshot FILE      a PNG, in base64
 */
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <jansson.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Chromium reads commands from the first, and answers on the second. */
enum { COMMAND_DESCRIPTOR = 3, ANSWER_DESCRIPTOR = 4 };
enum { SHIFT_MODIFIER = 8, DRAG_STEPS = 3 };

static struct {
    pid_t process;
    int commands;
    FILE *answers;
    char *session;
    json_t *urls; /* a set */
    bool loaded;
} browser;

static _Noreturn void give_up(const char *what, const json_t *detail)
{
    AUTO_FREE char *shown = json_dumps(detail, JSON_ENCODE_ANY);
    fprintf(stderr, "browse: %s %s\n", what, shown ? shown : "");
    /* Chromium ends when its pipe closes. */
    _exit(1);
}

static void start_browser(void)
{
    int commands[2];
    int answers[2];
    if (pipe2(commands, O_CLOEXEC) || pipe2(answers, O_CLOEXEC))
        give_up("cannot make a pipe", NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, commands[0], COMMAND_DESCRIPTOR);
    posix_spawn_file_actions_adddup2(&actions, answers[1], ANSWER_DESCRIPTOR);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "chromium.log",
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    char *arguments[] = {
        "chromium", "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic",
        "--disable-back-forward-cache", "--no-first-run", "--disable-background-networking",
        "--disable-component-update", "--disable-sync", "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=chromium-profile", "about:blank",
        /* Chromium refuses to start its sandbox as root. */
        geteuid() ? NULL : "--no-sandbox", NULL};
    if (posix_spawnp(&browser.process, arguments[0], &actions, NULL, arguments, environ))
        give_up("cannot run chromium", NULL);
    posix_spawn_file_actions_destroy(&actions);
    close(commands[0]);
    close(answers[1]);
    browser.commands = commands[1];
    browser.answers = fdopen(answers[0], "r");
}

static const char *string_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static json_t *receive(void)
{
    AUTO_FREE char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', browser.answers) < 0)
        give_up("chromium ended; see chromium.log", NULL);
    json_t *message = json_loads(text, 0, NULL);
    const char *event = string_in(message, "method");
    const json_t *details = json_object_get(message, "params");
    const char *url = string_in(json_object_get(details, "request"), "url");
    if (same_string(event, "Runtime.exceptionThrown") ||
        same_string(event, "Page.javascriptDialogOpening") ||
        same_string(string_in(json_object_get(details, "entry"), "level"), "error") ||
        (url && !json_object_get(browser.urls, url) && !starts_with(url, "data:")))
        give_up(event, details);
    browser.loaded |= same_string(event, "Page.loadEventFired");
    return message;
}

/* Takes over `parameters`. The result is valid until the next call. */
static json_t *call(const char *method, json_t *parameters)
{
    static json_int_t id;
    static json_t *answer;
    json_t *request = json_pack("{sI ss so* ss*}", "id", ++id, "method", method, "params",
                                parameters, "sessionId", browser.session);
    AUTO_FREE char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    if (!file_write(browser.commands, "chromium", text, strlen(text) + 1, NULL))
        give_up("cannot write to chromium", NULL);
    do {
        json_decref(answer);
        answer = receive();
    } while (json_integer_value(json_object_get(answer, "id")) != id);
    json_t *result = json_object_get(answer, "result");
    if (!result || json_object_get(result, "exceptionDetails"))
        give_up(text, answer);
    return result;
}

static json_t *evaluate(const char *expression)
{
    json_t *result = call("Runtime.evaluate", json_pack("{ss sb sb}", "expression", expression,
                                                        "returnByValue", 1, "awaitPromise", 1));
    return json_object_get(json_object_get(result, "result"), "value");
}

static void wait_for_load(void)
{
    while (!browser.loaded)
        json_decref(receive());
    browser.loaded = false;
}

static void open_page(const char *address)
{
    AUTO_FREE char *path = memory_format("%.*s", (int)strcspn(address, "#"), address);
    AUTO_FREE char *absolute = realpath(path, NULL);
    if (!absolute && !same_string(path, "about:blank"))
        give_up("there is no such page", NULL);
    AUTO_FREE char *page = absolute ? memory_format("file://%s", absolute) : memory_string(path);
    AUTO_FREE char *url = memory_format("%s%s", page, address + strlen(path));
    json_object_set_new(browser.urls, page, json_true());
    browser.loaded = false;
    call("Page.navigate", json_pack("{ss}", "url", url));
    wait_for_load();
}

static void open_tab(void)
{
    browser.urls = json_object();
    json_t *target = call("Target.createTarget", json_pack("{ss}", "url", "about:blank"));
    json_t *attached =
        call("Target.attachToTarget",
             json_pack("{ss sb}", "targetId", string_in(target, "targetId"), "flatten", 1));
    browser.session = memory_string(string_in(attached, "sessionId"));
    static const char *const domains[] = {"Page.enable", "Runtime.enable", "Network.enable",
                                          "Log.enable"};
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        call(domains[i], NULL);
    call("Emulation.setFocusEmulationEnabled", json_pack("{sb}", "enabled", 1));
    /* Without animation, an action is over at the next frame. */
    call("Emulation.setEmulatedMedia",
         json_pack("{s[{ss ss}{ss ss}]}", "features", "name", "prefers-reduced-motion", "value",
                   "reduce", "name", "prefers-color-scheme", "value", "light"));
}

static void resize(const char *text)
{
    char *rest;
    long width = strtol(text, &rest, 10);
    long height = strtol(rest, &rest, 10);
    call("Emulation.setDeviceMetricsOverride",
         json_pack("{si si sf sb}", "width", (int)width, "height", (int)height, "deviceScaleFactor",
                   *rest ? strtod(rest, NULL) : 1.0, "mobile", 0));
}

static void send_mouse(const char *type, double x, double y, bool is_down, int modifiers)
{
    bool has_button = is_down || same_string(type, "mouseReleased");
    call("Input.dispatchMouseEvent", json_pack("{ss sf sf ss si si si}", "type", type, "x", x, "y",
                                               y, "button", has_button ? "left" : "none", "buttons",
                                               is_down, "clickCount", 1, "modifiers", modifiers));
}

static void use_mouse(const char *expression, bool presses)
{
    double x = 0, y = 0, end_x = 0, end_y = 0;
    int holds_shift = 0;
    json_t *points = evaluate(expression);
    bool drags = json_array_size(points) > 2;
    if (json_unpack(points,
                    json_array_size(points) > 4 ? "[FFFFb]"
                    : drags                     ? "[FFFF]"
                                                : "[FF]",
                    &x, &y, &end_x, &end_y, &holds_shift))
        give_up("this is no point", points);
    int modifiers = holds_shift ? SHIFT_MODIFIER : 0;
    send_mouse("mouseMoved", x, y, false, modifiers);
    if (!presses)
        return;
    send_mouse("mousePressed", x, y, true, modifiers);
    for (int left = drags ? DRAG_STEPS : 0; left; left--) {
        x += (end_x - x) / left;
        y += (end_y - y) / left;
        send_mouse("mouseMoved", x, y, true, modifiers);
    }
    send_mouse("mouseReleased", x, y, false, modifiers);
}

/* Tab moves the focus only if it has its key code. */
static void press_key(const char *name)
{
    bool has_shift = starts_with(name, "Shift+");
    name += has_shift ? strlen("Shift+") : 0;
    call("Input.dispatchKeyEvent",
         json_pack("{ss ss si si}", "type", "keyDown", "key", name, "modifiers",
                   has_shift ? SHIFT_MODIFIER : 0, "windowsVirtualKeyCode",
                   same_string(name, "Tab") ? '\t' : 0));
}

static void load(const char *expression)
{
    AUTO_FREE char *later = memory_format("void setTimeout(() => %s)", expression);
    evaluate(later);
    wait_for_load();
}

static void print_value(const json_t *value)
{
    AUTO_FREE char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    puts(json_is_string(value) ? json_string_value(value) : dumped ? dumped : "undefined");
}

static void save_screenshot(const char *path)
{
    FILE *file = fopen(path, "w");
    if (!file || fputs(string_in(call("Page.captureScreenshot", NULL), "data"), file) < 0 ||
        fclose(file))
        give_up("cannot save the screenshot", NULL);
}

static void perform(const char *verb, const char *rest)
{
    evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
    if (same_string(verb, "size"))
        resize(rest);
    else if (same_string(verb, "key"))
        press_key(rest);
    else if (same_string(verb, "define"))
        call("Page.addScriptToEvaluateOnNewDocument", json_pack("{ss}", "source", rest));
    else if (same_string(verb, "open"))
        open_page(rest);
    else if (same_string(verb, "load"))
        load(rest);
    else if (same_string(verb, "type"))
        call("Input.insertText", json_pack("{ss}", "text", rest));
    else if (same_string(verb, "hover") || same_string(verb, "click") || same_string(verb, "drag"))
        use_mouse(rest, !same_string(verb, "hover"));
    else if (same_string(verb, "print"))
        print_value(evaluate(rest));
    else if (same_string(verb, "screenshot"))
        save_screenshot(rest);
    else
        give_up("unknown command", json_string(verb));
    fflush(stdout);
}

int main(void)
{
    start_browser();
    open_tab();
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        char *rest = line;
        const char *verb = strsep(&rest, " ");
        if (*verb && *verb != '#')
            perform(verb, rest ? rest : "");
    }
    close(browser.commands);
    waitpid(browser.process, NULL, 0);
    return 0;
}
