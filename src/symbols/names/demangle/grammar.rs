//! The Itanium C++ ABI's grammar of mangled names, as far as it takes to find where each part ends.
//!
//! Each method steps over one production of that grammar, and returns `None` if it is not there.

use crate::util::limits;

const STANDARD_NAMES: [(&str, &str); 7] = [
    ("St", "std"),
    ("Sa", "std::allocator"),
    ("Sb", "std::basic_string"),
    ("Ss", "std::basic_string<…>"),
    ("Si", "std::basic_istream<…>"),
    ("So", "std::basic_ostream<…>"),
    ("Sd", "std::basic_iostream<…>"),
];

/// Each operator's code, its sign, and how many operands follow it in an expression.
#[rustfmt::skip]
const OPERATORS: [(&str, &str, u8); 49] = [
    ("nw", " new", 0), ("na", " new[]", 0), ("dl", " delete", 1), ("da", " delete[]", 1),
    ("aw", " co_await", 1), ("ps", "+", 1), ("ng", "-", 1), ("ad", "&", 1), ("de", "*", 1), ("co", "~", 1),
    ("pl", "+", 2), ("mi", "-", 2), ("ml", "*", 2), ("dv", "/", 2), ("rm", "%", 2), ("an", "&", 2),
    ("or", "|", 2), ("eo", "^", 2), ("aS", "=", 2), ("pL", "+=", 2), ("mI", "-=", 2), ("mL", "*=", 2),
    ("dV", "/=", 2), ("rM", "%=", 2), ("aN", "&=", 2), ("oR", "|=", 2), ("eO", "^=", 2), ("ls", "<<", 2),
    ("rs", ">>", 2), ("lS", "<<=", 2), ("rS", ">>=", 2), ("eq", "==", 2), ("ne", "!=", 2), ("lt", "<", 2),
    ("gt", ">", 2), ("le", "<=", 2), ("ge", ">=", 2), ("ss", "<=>", 2), ("nt", "!", 1), ("aa", "&&", 2),
    ("oo", "||", 2), ("pp", "++", 1), ("mm", "--", 1), ("cm", ",", 2), ("pm", "->*", 2), ("pt", "->", 2),
    ("cl", "()", 0), ("ix", "[]", 2), ("qu", "?", 3),
];

type Production<'a> = fn(&mut GrammarWalk<'a>) -> Option<()>;

pub struct GrammarWalk<'a> {
    rest: &'a str,
    depth: u32,
    /// The name so far. It is `None` inside whatever is only stepped over.
    spelled: Option<String>,
    /// The last identifier that was spelled, which a constructor repeats.
    class: &'a str,
    /// Some pack of template arguments has none, or several.
    has_uneven_pack: bool,
    expands_pack: bool,
    has_misprinted_part: bool,
}

impl<'a> GrammarWalk<'a> {
    pub fn new(rest: &'a str) -> Self {
        Self {
            rest,
            depth: 0,
            spelled: None,
            class: "",
            has_uneven_pack: false,
            expands_pack: false,
            has_misprinted_part: false,
        }
    }

    /// Whether `cpp_demangle` may misprint something that has been passed. It gives the `const&`
    /// of `const Args&...` only to the pack's last element, for one.
    pub fn has_doubt(&self) -> bool {
        self.has_misprinted_part || (self.has_uneven_pack && self.expands_pack)
    }

    /// A dot starts a suffix of the compiler's, which is outside the grammar.
    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with('.')
    }

    pub fn eat(&mut self, code: &str) -> bool {
        self.rest.strip_prefix(code).map(|rest| self.rest = rest).is_some()
    }

    /// `wanted` accepts only ASCII.
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.bytes().take_while(|&it| wanted(it)).count());
        taken
    }

    pub fn spelled_name(&mut self) -> Option<String> {
        self.spelled = Some(String::new());
        self.name()?;
        self.spelled.take()
    }

    /// The types that follow a function's name, and its constraint.
    pub fn parameters(&mut self) -> Option<()> {
        while !self.is_at_end() && !self.rest.starts_with('E') {
            if self.eat("Q") { self.expression()? } else { self.type_()? }
        }
        Some(())
    }

    fn eat_any(&mut self, codes: &[&str]) -> bool {
        codes.iter().any(|code| self.eat(code))
    }

    fn expect(&mut self, code: &str) -> Option<()> {
        self.eat(code).then_some(())
    }

    fn sees(&self, wanted: impl Fn(char) -> bool) -> bool {
        self.rest.starts_with(wanted)
    }

    fn digits(&mut self) -> &'a str {
        self.take_while(|byte| byte.is_ascii_digit())
    }

    fn spell(&mut self, text: &str) {
        self.spelled.iter_mut().for_each(|spelled| spelled.push_str(text));
    }

    /// Every recursion passes through here. Nothing inside `step` is spelled.
    fn inside(&mut self, step: Production<'a>) -> Option<()> {
        let (spelled, class) = (self.spelled.take(), self.class);
        self.deeper(step)?;
        (self.spelled, self.class) = (spelled, class);
        Some(())
    }

    fn deeper(&mut self, step: Production<'a>) -> Option<()> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= limits::NAME_NESTING)?;
        step(self)?;
        self.depth -= 1;
        Some(())
    }

    /// Repeats `step` up to `end`, and counts the steps.
    fn until(&mut self, end: &str, step: Production<'a>) -> Option<usize> {
        let mut count = 0;
        while !self.eat(end) {
            self.inside(step)?;
            count += 1;
        }
        Some(count)
    }

    fn list(&mut self, step: Production<'a>) -> Option<()> {
        self.until("E", step).map(drop)
    }

    fn identifier(&mut self) -> Option<&'a str> {
        let (length, identifier);
        length = self.digits().parse().ok()?;
        (identifier, self.rest) = self.rest.split_at_checked(length)?;
        Some(identifier)
    }

    fn name(&mut self) -> Option<()> {
        if self.eat("Z") {
            return self.deeper(Self::local_name);
        } else if !self.eat("N") {
            if self.eat("St") {
                self.spell("std::");
            }
            // A back reference stands for a template, or for the module of the name after it.
            let is_reference = self.sees(|it| it == 'S');
            if is_reference {
                self.component()?;
            }
            return if is_reference && !self.sees(|it| it.is_ascii_digit()) {
                Some(())
            } else {
                self.component()
            };
        }
        self.take_while(|byte| b"HrVKRO".contains(&byte));
        self.component()?;
        while !self.eat("E") {
            self.eat("M");
            self.spell("::");
            self.component()?;
        }
        Some(())
    }

    /// Something that is declared inside a function.
    fn local_name(&mut self) -> Option<()> {
        self.name()?;
        self.spell(if self.rest.starts_with('E') { "::" } else { "(...)::" });
        self.inside(Self::parameters)?;
        self.expect("E")?;
        if self.eat("d") {
            self.digits();
            self.expect("_")?;
        }
        if self.spelled.is_some() || !self.eat("s") {
            self.name()?;
        }
        // What tells namesakes in one function apart.
        if self.eat("__") {
            self.digits();
            self.expect("_")?;
        } else if let [b'_', b'0'..=b'9', ..] = self.rest.as_bytes() {
            self.rest = &self.rest[2..];
        }
        Some(())
    }

    /// One part of a qualified name, with its template arguments.
    fn component(&mut self) -> Option<()> {
        while self.eat_any(&["WP", "W"]) {
            self.identifier()?;
        }
        self.take_while(|byte| b"FL".contains(&byte));
        let is_constructor = self.sees(|it| it == 'C');
        self.unqualified_name()?;
        while self.eat("B") {
            self.identifier()?;
        }
        if self.sees(|it| it == 'I') {
            // A constructor has no return type, but a template's first type is taken for one.
            self.has_misprinted_part |= is_constructor;
            let follows_sign = self.spelled.as_ref().is_some_and(|it| it.ends_with('<'));
            self.spell(if follows_sign { " <…>" } else { "<…>" });
        }
        self.arguments()
    }

    fn unqualified_name(&mut self) -> Option<()> {
        if self.sees(|it| it.is_ascii_digit()) {
            self.class = self.identifier()?;
            let is_anonymous = self.class.starts_with("_GLOBAL__N");
            self.spell(if is_anonymous { "(anonymous namespace)" } else { self.class });
        } else if let Some((_, name)) = STANDARD_NAMES.iter().find(|(code, _)| self.eat(code)) {
            self.class = name.trim_start_matches("std::").trim_end_matches("<…>");
            self.spell(name);
        } else if self.eat_any(&["C1", "C2", "C3", "C4", "C5"]) {
            self.spell(self.class);
        } else if self.eat_any(&["CI1", "CI2", "CI5"]) {
            self.has_misprinted_part = true;
            self.spell(self.class);
            self.inside(Self::type_)?;
        } else if self.eat_any(&["D0", "D1", "D2", "D4", "D5"]) {
            self.spell("~");
            self.spell(self.class);
        } else if self.eat("Ut") {
            self.numbered("{unnamed type#")?;
        } else if self.eat("Ul") {
            self.list(Self::argument)?;
            self.numbered("{lambda(...)#")?;
        } else if self.sees(|it| it.is_ascii_lowercase()) {
            self.operator()?;
        } else {
            // The rest refer to text elsewhere, and cannot be spelled here.
            if self.spelled.is_some() {
                return None;
            }
            if self.eat_any(&["Dt", "DT", "DC"]) {
                return self.list(Self::expression);
            }
            if self.eat("TL") {
                self.digits();
                self.expect("_")?;
            } else {
                if !self.eat_any(&["S", "T"]) {
                    return None;
                }
            }
            self.take_while(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
            self.expect("_")?;
        }
        Some(())
    }

    /// The number of a lambda or an unnamed type, which counts from 1.
    fn numbered(&mut self, lead: &str) -> Option<()> {
        let number = self.digits().parse().map_or(1, |number: u32| u64::from(number) + 2);
        if let Some(spelled) = &mut self.spelled {
            *spelled += &format!("{lead}{number}}}");
        }
        self.class = "{unnamed type}";
        self.expect("_")
    }

    fn operator(&mut self) -> Option<()> {
        self.spell("operator");
        if self.eat("cv") {
            self.spell(" …");
            self.inside(Self::type_)
        } else if self.eat("li") {
            self.spell("\"\" ");
            self.identifier().map(|suffix| self.spell(suffix))
        } else {
            OPERATORS.iter().find(|(code, ..)| self.eat(code)).map(|(_, sign, _)| self.spell(sign))
        }
    }

    /// A list of template arguments, if one follows.
    fn arguments(&mut self) -> Option<()> {
        if self.eat("I") { self.list(Self::argument) } else { Some(()) }
    }

    /// A template argument, or the declaration or constraint of a template parameter.
    fn argument(&mut self) -> Option<()> {
        if self.eat("X") {
            self.list(Self::expression)
        } else if self.eat_any(&["J", "I"]) {
            self.until("E", Self::argument).map(|count| self.has_uneven_pack |= count != 1)
        } else if self.sees(|it| it == 'L') || self.eat("Q") {
            self.expression()
        } else if self.eat("Tk") {
            self.name()
        } else if self.eat("Tt") {
            self.list(Self::argument)
        } else if self.eat_any(&["Ty", "Tp"]) {
            Some(())
        } else {
            self.eat("Tn");
            self.type_()
        }
    }

    fn type_(&mut self) -> Option<()> {
        let qualifiers = self.take_while(|byte| b"rVKPROCG".contains(&byte));
        // The qualifiers of a function's own type or lambda may get lost.
        self.has_misprinted_part |= !qualifiers.is_empty() && self.sees(|it| it == 'Z');
        if self.eat("Dp") {
            self.expands_pack = true;
        } else if self.eat("DO") {
            self.list(Self::expression)?;
        } else if self.eat("Dw") {
            self.list(Self::type_)?;
        } else if self.eat_any(&["A", "Dv"]) {
            if self.digits().is_empty() && !self.sees(|it| it == '_') {
                self.inside(Self::expression)?;
            }
            self.expect("_")?;
        } else if self.eat("M") {
            self.inside(Self::type_)?;
        } else if self.sees(|it| it == 'U') && !self.rest[1..].starts_with(['l', 't']) {
            self.eat("U");
            self.component()?;
        } else if !self.eat_any(&["Do", "Dx", "Ts", "Tu", "Te"]) {
            return self.simple_type();
        }
        self.inside(Self::type_)
    }

    /// A type that does not end in another type.
    fn simple_type(&mut self) -> Option<()> {
        if self.eat_any(&["FY", "F"]) {
            while !self.eat_any(&["E", "RE", "OE"]) {
                self.inside(Self::type_)?;
            }
        } else if self.eat_any(&["DF", "DB", "DU"]) {
            self.digits();
            if !self.eat_any(&["_", "x", "b"]) {
                return None;
            }
        } else if self.eat_any(&["u", "Dk", "DK"]) {
            self.name()?;
        } else if self.sees(|it| it.is_ascii_lowercase()) {
            self.rest = &self.rest[1..];
        } else if self.sees(|it| it == 'S') && !self.rest.starts_with("St") {
            self.component()?;
        } else if !self.eat_any(&["Da", "Dc", "Dd", "De", "Df", "Dh", "Di", "Dn", "Ds", "Du"]) {
            self.name()?;
        }
        Some(())
    }

    fn expression(&mut self) -> Option<()> {
        self.eat("gs");
        let operands = if self.eat_any(&["L_Z", "LZ"]) {
            self.name()?;
            self.parameters()?;
            return self.expect("E");
        } else if self.eat("L") {
            self.type_()?;
            self.take_while(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'_'));
            return self.expect("E");
        } else if self.sees(|it| it.is_ascii_digit() || "TS".contains(it)) || self.eat("on") {
            return self.component();
        } else if self.eat("sr") {
            return self.scoped_member();
        } else if self.eat_any(&["st", "at", "ti", "dn"]) {
            return self.type_();
        } else if self.eat("fp") || (self.rest.starts_with("fL") && self.is_parameter_next()) {
            self.take_while(|byte| byte.is_ascii_digit() || b"fLprVK".contains(&byte));
            return self.eat_any(&["T", "_"]).then_some(());
        } else if self.eat_any(&["cl", "il", "cp", "pi"]) {
            return self.list(Self::expression);
        } else if self.eat("sP") {
            return self.list(Self::argument);
        } else if self.eat("tl") {
            return self.type_().and_then(|()| self.list(Self::expression));
        } else if self.eat_any(&["cv", "dc", "sc", "cc", "rc"]) {
            self.type_()?;
            if self.eat("_") {
                return self.list(Self::expression);
            }
            1
        } else if self.eat_any(&["nw", "na"]) {
            self.until("_", Self::expression)?;
            self.type_()?;
            u8::from(!self.eat("E"))
        } else if self.eat("rq") || (self.eat("rQ") && self.until("_", Self::type_).is_some()) {
            return self.list(Self::requirement);
        } else if self.eat("u") {
            return self.identifier().and_then(|_| self.list(Self::argument));
        } else {
            self.operand_count()?
        };
        (0..operands).try_for_each(|_| self.inside(Self::expression))
    }

    /// `fL` starts a parameter of an outer function if a digit follows, and otherwise a fold.
    fn is_parameter_next(&self) -> bool {
        self.rest.as_bytes().get(2).is_some_and(u8::is_ascii_digit)
    }

    /// Steps over an operator all of whose operands are expressions.
    fn operand_count(&mut self) -> Option<u8> {
        let folds = [("fl", 1), ("fr", 1), ("fL", 2), ("fR", 2)];
        let fold = folds.into_iter().find(|(code, _)| self.eat(code)).map(|(_, count)| count);
        self.has_misprinted_part |= fold.is_some() || self.rest.starts_with("sp");
        if self.eat_any(&["sz", "az", "te", "nx", "tw", "sZ", "sp", "pp_", "mm_"]) {
            Some(1)
        } else if self.eat_any(&["dt", "ds", "di", "dx"]) {
            Some(fold.unwrap_or(2))
        } else {
            let operator = OPERATORS.iter().find(|(code, ..)| self.eat(code));
            operator.map(|&(.., count)| fold.unwrap_or(count))
        }
    }

    /// `T::member`, where `T` depends on a template parameter.
    fn scoped_member(&mut self) -> Option<()> {
        if self.eat("N") {
            self.list(Self::component)?;
        } else if self.sees(|it| it.is_ascii_digit()) {
            // Older compilers write one scope with no `E` after it, so a second name may be the member.
            self.component()?;
            while self.sees(|it| it.is_ascii_digit()) {
                self.component()?;
            }
            let member = self.rest.strip_prefix('E').unwrap_or_default();
            if !member.starts_with(|it: char| it.is_ascii_digit()) && !member.starts_with("on") {
                return Some(());
            }
            self.eat("E");
        } else {
            self.type_()?;
        }
        self.inside(Self::expression)
    }

    fn requirement(&mut self) -> Option<()> {
        if self.eat("T") {
            return self.type_();
        }
        if !self.eat_any(&["X", "Q"]) {
            return None;
        }
        self.expression()?;
        self.eat("N");
        if self.eat("R") { self.name() } else { Some(()) }
    }
}
