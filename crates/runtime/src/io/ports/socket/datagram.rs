//! Datagrams, and the ancillary data that goes with them.

use std::io;

use super::{Socket, State, address};
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::ports::output::Outgoing;
use crate::io::ports::{Port, Reason};
use crate::sys::socket::{Address, Datagram};

const LARGEST_DATAGRAM: usize = 1 << 18;

impl Socket {
    /// `{Address, Port, Data}`, with the ancillary data before `Data` if there is any.
    pub(super) fn next_datagram<'a>(
        &mut self,
        heap: &'a Heap,
        port: &mut Port,
    ) -> io::Result<Option<Term<'a>>> {
        let Some(file) = &self.file else { return Ok(None) };
        let most = self.options.buffer.min(LARGEST_DATAGRAM);
        let Some(Datagram { from, bytes, ancillary }) = file.receive_datagram(most)? else {
            self.may_read = false;
            return Ok(None);
        };
        self.received.count(bytes.len());
        port.bytes_in += bytes.len() as u64;
        let (host, number) = address::parts(heap, &from);
        let (number, payload) = (heap.int(number.unwrap_or(0)), self.payload(heap, &bytes));
        if ancillary.is_empty() {
            return Ok(Some(heap.tuple(&[host, number, payload])));
        }
        let item = |(name, value)| heap.tuple(&[Atom::known(name).term(), heap.int(value)]);
        Ok(Some(heap.tuple(&[host, number, heap.list(ancillary.into_iter().map(item)), payload])))
    }

    /// A connected socket sends to its peer, whatever the address.
    pub(crate) fn send_datagram(
        &mut self,
        port: &mut Port,
        to: Option<&Address>,
        ancillary: &[Term<'_>],
        data: &Outgoing<'_>,
    ) -> Result<(), Reason> {
        let item = |item: &Term<'_>| {
            let [name, value] = item.as_array()?;
            Some((name.as_atom()?.name(), value.as_int()?))
        };
        let items: Vec<_> =
            ancillary.iter().map(item).collect::<Option<_>>().ok_or(atom!(einval))?;
        let to = if self.state == State::Connected { None } else { to };
        self.file()?.send_datagram(to, &items, &data.to_bytes()).map_err(reason)?;
        self.sent.count(data.len());
        port.bytes_out += data.len() as u64;
        Ok(())
    }
}
