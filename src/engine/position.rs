//! Where a log's own words put its frames in a candidate file.

use super::history::LoadedFile;
use super::objection::Objection;
use super::pending::PendingTrace;
use crate::model::answer::BaseSource;
use crate::model::frame::{Arch, Frame, Offset, PcKind, SymbolOffset};
use crate::model::module_map::Anchor;
use crate::symbols::resolve::Module;
use crate::util::text::printable;

/// A frame in a module's own address space.
#[derive(Clone, Copy)]
pub struct Spot {
    pub index: usize,
    pub offset: u64,
    pub source: BaseSource,
}

#[derive(Default)]
pub struct StatedSpots {
    /// In the trace's order.
    pub spots: Vec<Spot>,
    /// Frames whose symbol names several functions.
    pub ambiguous: Vec<usize>,
    /// How the file contradicts the log.
    pub objection: Option<Objection>,
    /// How many symbols lie where the log says, in a way that could have failed.
    pub fitting_symbols: usize,
}

/// A frame's run-time address, as `module`'s processor would use it.
pub fn address_in(module: &Module, frame: &Frame) -> Option<u64> {
    frame.address.map(|address| module.image.layout.strip_pointer(address))
}

/// What was added to the module's own addresses, if the frame shows it.
pub fn bias_of(trace: &PendingTrace<'_>, module: &Module, spot: &Spot) -> Option<u64> {
    address_in(module, &trace.frames[spot.index]).map(|address| address.wrapping_sub(spot.offset))
}

pub fn run_of(trace: &PendingTrace<'_>, module: &Module, spots: &[Spot]) -> LoadedFile {
    (module.id(), spots.first().and_then(|spot| bias_of(trace, module, spot)))
}

/// Whether `offset` is in the module, or returns to just after its end.
pub fn is_inside(module: &Module, offset: u64) -> bool {
    let extent = &module.image.layout.extent;
    (extent.start..=extent.end).contains(&offset)
}

/// Where the frame `index` lies in `module` if that was loaded with `bias`.
pub fn offset_at(trace: &PendingTrace<'_>, module: &Module, index: usize, bias: u64) -> u64 {
    module.image.layout.unbiased(trace.frames[index].address.unwrap_or(0), bias)
}

/// The frames among `members` that lie in `module` if it was loaded with `bias`.
pub fn at_bias(
    trace: &PendingTrace<'_>,
    module: &Module,
    members: &[usize],
    bias: u64,
    source: BaseSource,
) -> Vec<Spot> {
    let spot = |&index: &usize| {
        let offset = module.image.layout.unbiased(trace.frames[index].address?, bias);
        is_inside(module, offset).then_some(Spot { index, offset, source })
    };
    members.iter().filter_map(spot).collect()
}

/// Positions the frames that say where they are, and those that the others then place.
pub fn stated(trace: &PendingTrace<'_>, module: &Module, members: &[usize]) -> StatedSpots {
    let mut positions = StatedSpots::default();
    let (mut rest, mut fitting) = (Vec::new(), Vec::new());
    let arch = module.image.arch;
    let is_32_bit = matches!(arch, Arch::X86 | Arch::Arm | Arch::RiscV32 | Arch::Xtensa);
    let is_too_high =
        |&index: &usize| is_32_bit && trace.frames[index].address > Some(u32::MAX.into());
    if (module.in_system
        && module.image.source.knows_processor()
        && trace.arch.is_some_and(|ran_on| ran_on != arch))
        || (!members.is_empty() && members.iter().all(is_too_high))
    {
        positions.objection = Some(Objection::OtherProcessor);
    }
    for &index in members {
        let frame = &trace.frames[index];
        let by_number = by_number(trace, module, index);
        let symbol = frame.symbol.as_ref().or(frame.nearest.as_ref());
        let by_symbol = symbol.map(|symbol| by_symbol(module, frame, symbol, by_number));
        if module.image.layout.lacks_addresses && symbol.is_none() {
            positions.objection.get_or_insert(Objection::NoAddresses);
            continue;
        }
        let spot = |offset, source| Spot { index, offset, source };
        match (by_number, by_symbol.as_ref().map(|offsets| offsets.as_deref())) {
            (Some((offset, source)), _) => positions.spots.push(spot(offset, source)),
            (None, Some(Ok(&[offset]))) => positions.spots.push(spot(offset, BaseSource::Symbol)),
            (None, Some(Ok([_, _, ..]))) if frame.address.is_none() => {
                positions.ambiguous.push(index)
            }
            (None, _) => rest.push(index),
        }
        let is_relocated = by_number
            .zip(address_in(module, frame))
            .is_some_and(|((own, _), at)| own != module.image.layout.unbiased(at, 0));
        if is_relocated && module.image.layout.is_fixed {
            positions.objection.get_or_insert(Objection::NotRelocatable);
        }
        let is_checkable = by_number.is_some() || frame.address.is_some() || frame.is_in_kernel;
        if is_checkable && matches!(&by_symbol, Some(Ok(offsets)) if !offsets.is_empty()) {
            fitting.extend(symbol.map(|symbol| &symbol.name));
        }
        // An unwinder may take the nearest symbol from other tables than this file has.
        if let Some(Err(objection)) = by_symbol
            && frame.symbol.is_some()
        {
            positions.objection.get_or_insert(objection);
        }
    }
    fitting.sort_unstable();
    fitting.dedup();
    positions.fitting_symbols = fitting.len();
    place_by_neighbours(trace, module, &rest, &mut positions.spots);
    positions
}

fn place_by_neighbours(
    trace: &PendingTrace<'_>,
    module: &Module,
    rest: &[usize],
    spots: &mut Vec<Spot>,
) {
    if rest.is_empty() {
        return;
    }
    let mut biases: Vec<_> =
        spots.iter().filter_map(|s| Some((bias_of(trace, module, s)?, s.source))).collect();
    biases.sort_by_key(|(bias, _)| *bias);
    biases.dedup_by_key(|(bias, _)| *bias);
    // Traces of several runs can follow one another with nothing between them.
    for index in rest {
        let at =
            |&(bias, source): &(u64, BaseSource)| at_bias(trace, module, &[*index], bias, source);
        if let [spot] = biases.iter().flat_map(at).take(2).collect::<Vec<_>>()[..] {
            spots.push(spot);
        }
    }
    spots.sort_by_key(|spot| spot.index);
}

fn by_number(trace: &PendingTrace<'_>, module: &Module, index: usize) -> Option<(u64, BaseSource)> {
    let (frame, layout) = (&trace.frames[index], &module.image.layout);
    let address = address_in(module, frame);
    if let Some(Offset::InFile(number)) =
        frame.offset.filter(|_| frame.offset_may_be_address && layout.is_fixed)
    {
        // In a large program either can be meant. Frames in its libraries then show which is printed.
        let is_code = |own: u64| module.image.code.contains(own);
        let prints_addresses = || trace.frames.iter().any(|other| other.address.is_some());
        if is_code(number)
            && (!layout.address_of(Offset::InFile(number)).is_some_and(is_code)
                || prints_addresses())
        {
            return Some((number, BaseSource::Fixed));
        }
    }
    // Such an offset counts from a base that the file does not record.
    let is_absolute = layout.lacks_base()
        && !trace.raw.is_query()
        && matches!(frame.offset, Some(Offset::Address(own) | Offset::AddressOrFromBase(own)) if address == Some(own));
    if let Some(offset) =
        frame.offset.filter(|_| !is_absolute).and_then(|offset| layout.address_of(offset))
    {
        let is_fixed = layout.is_fixed && address.is_none_or(|address| address == offset);
        return Some((offset, if is_fixed { BaseSource::Fixed } else { BaseSource::Log }));
    }
    let address = address?;
    let from = |(anchor, source): (Anchor, BaseSource)| {
        let offset = layout.unbiased(
            address,
            layout.strip_pointer(anchor.address).wrapping_sub(layout.address_of(anchor.offset)?),
        );
        is_inside(module, offset).then_some((offset, source))
    };
    let given = load_addresses(trace, module, index)
        .find_map(|base| from((Anchor::base(base), BaseSource::Option)));
    let is_named = trace.placements[index].named.is_some();
    let own = layout.unbiased(address, 0);
    let fixed = (layout.is_fixed && (is_named || is_inside(module, own)))
        .then_some((own, BaseSource::Fixed));
    let mapped = || {
        let (mapping, source) = trace.mappings[index]?;
        let mapped =
            mapping.anchors(frame.address).into_iter().find_map(|anchor| from((anchor?, source)));
        // A tool such as patchelf can put pages in front of a program without moving its code.
        mapped.filter(|&(offset, _)| {
            offset == own || !layout.is_fixed || !module.image.code.contains(own.wrapping_sub(1))
        })
    };
    let unmoved = || Some((layout.unmoved(address).filter(|_| is_absolute)?, BaseSource::Fixed));
    given.or_else(mapped).or(fixed).or_else(unmoved)
}

/// The `--load-address` values that are meant for `module`.
fn load_addresses<'a>(
    trace: &'a PendingTrace<'_>,
    module: &'a Module,
    index: usize,
) -> impl Iterator<Item = u64> + 'a {
    let named = trace.placements[index].named.as_ref().map(|named| &named.wanted);
    let given = trace.settings.load_addresses.iter().rev();
    let meant = given.filter(move |given| match &given.module {
        None => !module.in_system || trace.settings.search.files.contains(&module.image.path),
        Some(name) => {
            named.is_some_and(|named| *name == named.path || name == named.name())
                || name == crate::symbols::locate::file_name(&module.image.path)
                || name == module.path.as_bytes()
        }
    });
    meant.map(|given| given.address)
}

/// The offsets that `symbol` can mean, none if the file cannot say, or how the file disagrees.
fn by_symbol(
    module: &Module,
    frame: &Frame,
    symbol: &SymbolOffset,
    known: Option<(u64, BaseSource)>,
) -> Result<Vec<u64>, Objection> {
    let image = &module.image;
    let functions = module.functions_named(&symbol.name);
    let name = || printable(&symbol.name).into_owned();
    // Elsewhere a producer may print the nearest export, however far away it is.
    let honours_sizes = image.source.sizes_cover_functions() && frame.symbol.is_some();
    if functions.is_empty() {
        // Dart counts from a symbol that covers all of its code, and is marked as data.
        let block = frame.nearest.as_ref().and_then(|_| module.symbols().data_named(&symbol.name));
        if let Some(block) = block.filter(|block| image.code.contains(block.address)) {
            return Ok(vec![block.address.wrapping_add(symbol.offset)]);
        }
        let is_plain = symbol.name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        let is_taken = known.is_some_and(|(offset, _)| module.function_at(offset).is_some());
        let should_have_it = module.debug_image().has_all_symbols || is_taken;
        return match honours_sizes && is_plain && should_have_it {
            true => Err(Objection::NoFunction(name())),
            false => Ok(Vec::new()),
        };
    }
    // On big-endian PowerPC, glibc counts from the function's descriptor, which lies after the code.
    if symbol.offset.cast_signed() < 0 {
        let descriptor = module.symbols().data_named(&symbol.name);
        return Ok(descriptor
            .map(|it| it.address.wrapping_add(symbol.offset))
            .into_iter()
            .collect());
    }
    let address = address_in(module, frame);
    let mut offsets = Vec::new();
    for function in functions.iter() {
        let is_sized = honours_sizes && function.size > 0;
        let has_size = symbol.size.is_none_or(|size| {
            size == function.size || is_distance_to_next(module, function.address, size)
        });
        if is_sized && (!has_size || symbol.offset > symbol.size.unwrap_or(function.size)) {
            continue;
        }
        let offset = function.address.wrapping_add(symbol.offset);
        // An offset may count from a Thumb symbol's value, which has its low bit set.
        let variants = [Some(offset), (image.arch == Arch::Arm).then(|| offset.wrapping_add(1))];
        offsets.extend(variants.into_iter().flatten().find(|&offset| match (known, address) {
            (Some((known, _)), _) => offset == known,
            (None, Some(address)) => {
                address.wrapping_sub(offset).is_multiple_of(image.layout.page_size)
            }
            (None, None) => image.arch != Arch::Arm || offset.is_multiple_of(2),
        }));
    }
    if offsets.is_empty() {
        return Err(Objection::SymbolElsewhere { name: name(), offset: symbol.offset });
    }
    if offsets.len() > 1 && frame.pc == PcKind::Return && module.shows_calls() {
        let after_call = |offset: &u64| {
            module.call_ending_at(PcKind::Exact.lookup_address(*offset, image.arch)).is_some()
        };
        if offsets.iter().any(after_call) {
            offsets.retain(after_call);
        }
    }
    Ok(offsets)
}

/// The kernel knows no sizes, and prints how far it is to the next symbol.
fn is_distance_to_next(module: &Module, start: u64, distance: u64) -> bool {
    let (symbols, next) = (module.symbols(), start.saturating_add(distance));
    // What follows the last function of a section is up to the loader.
    let is_last = |end: u64| next >= end && !symbols.has_function_inside(&(start..end));
    !symbols.functions_starting_at(next).is_empty() && !symbols.has_function_inside(&(start..next))
        || module.image.code.section_end(start).is_some_and(is_last)
}
