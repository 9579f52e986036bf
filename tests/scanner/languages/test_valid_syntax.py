import pytest

from tests.support.lowering import body_of, lowered

VALID = {
    "a.tsx": ['<a href="/list?page=2&sort=new">Tips & tricks, R&D &amp; a && b</a>'],
    "a.js": [
        "x = <p title='a&b'>a & b</p>",
        'export { a } from "a" with { type: "json" }',
        'import defer * as a from "a"',
        "x = <a onClick={::this.go} />; this.stop = ::this.stop; f(::this.go)",
    ],
    "a.ts": [
        'export type * from "./a"; export type * as B from "./b"',
        "interface A<in T, out U, in out V> {}",
        "class A<\n  /** why */\n  out T = string> { static accessor b }",
        'type A = import("a").B<C>[]; f<typeof import("a")>()',
        "a = await db.raw<{ id: number }[]>`select ${b}`; c = db.raw<Array<Row>[]>`select 1`",
        "type A = keyof readonly B[]",
        "interface A {\n  a: 1\n  <T>(b: T): T\n}",
        "interface A {\n  a: 1\n  in_stock: 2\n  abstract: 3\n}",
    ],
    "a.py": [
        "class A[T = str]: pass",
        "def f[T: int = bool, *Ts = *tuple[int], **P = [int, str]](a=1, b=[2]): pass",
        "type A[T = dict[str, list[int]]] = list[T]",
        'x = *a, *"bc"',
    ],
    "a.svelte": ["{@html (a\n  ? `<b>${f(a, {b: 1})}</b>`\n  : c)\n}\n{#if a}{@html\n  a}{/if}"],
    "a.vue": ['<script type="text/babel">\nexport default { render: () => <p>a & b</p> }\n</script>'],
}


@pytest.mark.parametrize(("path", "code"), [(path, code) for path, codes in VALID.items() for code in codes])
def test_valid_syntax_is_no_error(path, code):
    assert lowered(path, code + "\n").syntax_errors == ()


def test_code_that_only_looks_like_what_is_respelt_keeps_its_meaning():
    assert body_of("a.tsx", "x = <p>a & b</p>\nf(a && b, c & d, 'e&f')") == ["f((a and b), (c & d), 'e&f')"]
    assert body_of("a.py", "class A[T = str]: pass\nf(a, b=1, c=[d, e == 2])") == body_of(
        "a.py", "f(a, b=1, c=[d, e == 2])"
    )


@pytest.mark.parametrize("arguments", ["<Row>", "<number>", "<Row[]>", "<{ id: number }>", "<string | null>"])
def test_a_tags_type_arguments_change_nothing(arguments):
    assert body_of("a.ts", f"run(sql{arguments}`a<b>${{c}}<br>`)") == body_of("a.ts", "run(sql`a<b>${c}<br>`)")


def test_an_error_in_a_components_script_is_reported():
    assert lowered("a.vue", "<template></template>\n<script>\nconst a = `oops\n</script>").syntax_errors
