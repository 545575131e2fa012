//! Only a crate of this kind can define an attribute. The work is in `caudao_wasm::export!`.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Exports a function to JavaScript, or makes a struct an object there.
#[proc_macro_attribute]
pub fn napi(settings: TokenStream, item: TokenStream) -> TokenStream {
    let keeps_nulls = settings.to_string().contains("use_nullable");
    let code = |text: &str| text.parse::<TokenStream>().expect("it is Rust");
    let arguments = TokenStream::from_iter([code(&keeps_nulls.to_string()), item.clone()]);
    let arguments = TokenTree::from(Group::new(Delimiter::Brace, arguments));
    TokenStream::from_iter([item, code("::napi::export!"), arguments.into()])
}
