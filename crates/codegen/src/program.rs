//! The objects that complete a program.

use erlcast_abi::helpers::Stub;
use erlcast_abi::symbols;
use inkwell::GlobalVisibility;
use inkwell::types::{BasicTypeEnum, StructType};
use inkwell::values::{BasicValueEnum, GlobalValue};

use crate::equality::Equality;
use crate::llvm::{Int, Llvm, built};
use crate::{
    Address, Data, Error, Item, Options, Output, Referent, debug, fun_section, machine, stubs,
};

/// The stubs that all units share, and `main` unless that is left to the host of a library.
pub fn compile_start(
    is_library: bool,
    options: &Options,
    output: Output,
) -> Result<Vec<u8>, Error> {
    machine::compile("start", options, output, |llvm| {
        Stub::ALL.into_iter().for_each(|stub| stubs::define(llvm, stub));
        llvm.define_order();
        llvm.define_equality(Equality::Exact);
        llvm.define_equality(Equality::Loose);
        llvm.define_operators();
        llvm.define_thunks();
        stubs::define_enter(llvm);
        fun_section::define_bounds(llvm);
        if options.debug && options.target.is_linux() {
            debug::define_script(llvm);
        }
        if !is_library {
            define_main(llvm);
        }
        Ok(())
    })
}

/// An object that holds `data`, with its items in their order.
pub fn compile_data(data: &Data, options: &Options, output: Output) -> Result<Vec<u8>, Error> {
    machine::compile("data", options, output, |llvm| {
        let globals: Vec<_> = data.items.iter().map(|item| declare(llvm, item)).collect();
        for (item, global) in data.items.iter().zip(&globals) {
            let field = |field| -> BasicValueEnum<'_> {
                match field {
                    Field::Bytes(bytes) => llvm.context.const_string(bytes, false).into(),
                    Field::Address(address) => resolve(llvm, address, &globals).into(),
                }
            };
            let fields: Vec<_> = fields(llvm, item).into_iter().map(field).collect();
            global.set_initializer(&llvm.context.const_struct(&fields, true));
        }
        Ok(())
    })
}

/// The object for `text`, which is in the target's assembly language.
pub fn compile_assembly(text: &str, options: &Options) -> Result<Vec<u8>, Error> {
    machine::compile("assembly", options, Output::Object, |llvm| {
        llvm.module.set_inline_assembly(text);
        Ok(())
    })
}

/// A part of an item, which LLVM takes as a packed structure.
enum Field<'a> {
    Bytes(&'a [u8]),
    Address(&'a Address),
}

fn fields<'a>(llvm: &Llvm<'_>, item: &'a Item) -> Vec<Field<'a>> {
    let (mut fields, mut end) = (Vec::new(), 0);
    for address in &item.addresses {
        if address.at > end {
            fields.push(Field::Bytes(&item.bytes[end..address.at]));
        }
        fields.push(Field::Address(address));
        end = address.at + llvm.word_bytes() as usize;
    }
    if item.bytes.len() > end {
        fields.push(Field::Bytes(&item.bytes[end..]));
    }
    fields
}

fn type_of<'ctx>(llvm: &Llvm<'ctx>, item: &Item) -> StructType<'ctx> {
    let ty = |field| -> BasicTypeEnum<'ctx> {
        match field {
            Field::Bytes(bytes) => llvm.context.i8_type().array_type(bytes.len() as u32).into(),
            Field::Address(_) => llvm.word.into(),
        }
    };
    let types: Vec<_> = fields(llvm, item).into_iter().map(ty).collect();
    llvm.context.struct_type(&types, true)
}

fn declare<'ctx>(llvm: &Llvm<'ctx>, item: &Item) -> GlobalValue<'ctx> {
    let global = match &item.symbol {
        Some(symbol) => llvm.global(symbol, type_of(llvm, item), item.align),
        None => llvm.private(type_of(llvm, item)),
    };
    global.set_alignment(item.align);
    global.set_constant(!item.is_writable);
    global.set_externally_initialized(item.is_writable);
    global
}

fn resolve<'ctx>(llvm: &Llvm<'ctx>, address: &Address, items: &[GlobalValue<'ctx>]) -> Int<'ctx> {
    let global = match &address.referent {
        Referent::Item(index) => items[*index],
        Referent::Data(symbol) => llvm.global(symbol, llvm.context.i8_type(), 1),
        // Only its address is taken, so its type does not matter.
        Referent::Function(symbol) => {
            llvm.function(symbol, llvm.signature(0, llvm.word)).as_global_value()
        }
    };
    llvm.address(global, address.offset)
}

fn define_main(llvm: &Llvm<'_>) {
    let (int, word) = (llvm.context.i32_type(), llvm.word);
    let main = llvm.function("main", int.fn_type(&[int.into(), word.into()], false));
    main.as_global_value().set_visibility(GlobalVisibility::Default);
    llvm.at(llvm.context.append_basic_block(main, ""));
    let mut args: Vec<_> = main.get_param_iter().map(|it| it.into_int_value()).collect();
    args.push(llvm.address(llvm.global(symbols::PROGRAM, word, llvm.word_bytes()), 0));
    let ty = int.fn_type(&[int.into(), word.into(), word.into()], false);
    let start = llvm.address(llvm.function(symbols::MAIN, ty).as_global_value(), 0);
    let status = llvm.call(ty, start, &args).try_as_basic_value().unwrap_basic();
    built(llvm.builder.build_return(Some(&status)));
}
