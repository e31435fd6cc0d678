//! flang's and gfortran's names, spelled `module::host::procedure`.

pub fn demangle(name: &str) -> Option<String> {
    let scopes = match name.strip_prefix("_Q") {
        Some(rest) => flang_scopes(rest)?,
        None => gfortran_scopes(name)?,
    };
    Some(scopes.join("::"))
}

/// Identifiers are in lower case, so each capital starts a scope or the entity itself.
fn flang_scopes(mut rest: &str) -> Option<Vec<&str>> {
    let mut scopes = Vec::new();
    loop {
        let (tag, tail) = rest.split_at_checked(if rest.starts_with("EC") { 2 } else { 1 })?;
        let length = tail.find(|c: char| c.is_ascii_uppercase());
        let identifier;
        (identifier, rest) = tail.split_at(length.unwrap_or(tail.len()));
        match tag {
            // The main program and a block have no name of their own.
            "F" if identifier.is_empty() => {}
            "B" if identifier.parse::<u32>().is_ok() => {}
            _ if !is_identifier(identifier) => return None,
            "M" | "S" | "F" => scopes.push(identifier),
            "P" | "E" | "EC" if rest.is_empty() => {
                scopes.push(identifier);
                return Some(scopes);
            }
            _ => return None,
        }
    }
}

fn gfortran_scopes(name: &str) -> Option<Vec<&str>> {
    let (modules, entity) = name.strip_prefix("__")?.split_once("_MOD_")?;
    let scopes: Vec<&str> = modules.split('.').chain([entity]).collect();
    scopes.iter().all(|s| is_identifier(s)).then_some(scopes)
}

fn is_identifier(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_$".contains(c);
    text.starts_with(|c: char| c.is_ascii_lowercase()) && text.chars().all(allowed)
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn both_compilers_names_read_alike() {
        for (mangled, readable) in [
            ("_QMgeoPboom", "geo::boom"),
            ("__geo_MOD_boom", "geo::boom"),
            ("_QMgeoFboomPinner", "geo::boom::inner"),
            ("_QMparSkidPpriv", "par::kid::priv"),
            ("__par.kid_MOD_priv", "par::kid::priv"),
            ("_QFPin3", "in3"),
            ("_QMgeoECpi", "geo::pi"),
        ] {
            assert_eq!(demangle(mangled).as_deref(), Some(readable));
        }
    }

    #[test]
    fn other_names_are_left() {
        for name in ["_Q", "_QQmain", "_QMgeo", "_QPéX", "_Queue", "__A_MOD_b"] {
            assert_eq!(demangle(name), None);
        }
    }
}
