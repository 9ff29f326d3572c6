//! The text of a message's content, in the shapes that the providers' APIs and the logs that copy them use.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::session::{Media, Text};
use crate::text::json::{Json, Quoted};

/// A block whose longest string is shorter holds no data, only a name or a type.
const MIN_MEDIA_BYTES: u64 = 48;
const TEXT_FORMATS: &[&str] = &["application/json", "application/xml", "txt", "md", "csv", "html", "json", "xml"];

/// By a block's type or, if it has none, its key. `None` leaves it to the media type.
const MEDIA: &[(&str, Option<Media>)] = &[
    ("image", Some(Media::Image)),
    ("input_image", Some(Media::Image)),
    ("image_url", Some(Media::Image)),
    ("computer_screenshot", Some(Media::Image)),
    ("document", Some(Media::Document)),
    ("input_file", Some(Media::Document)),
    ("container_upload", Some(Media::Document)),
    ("file", None),
    ("audio", Some(Media::Audio)),
    ("input_audio", Some(Media::Audio)),
    ("audio_url", Some(Media::Audio)),
    ("video", Some(Media::Video)),
    ("video_url", Some(Media::Video)),
    ("input_video_reference", Some(Media::Video)),
    ("inlineData", None),
    ("inline_data", None),
    ("fileData", None),
    ("file_data", None),
];

/// A string, or a list of blocks joined by newlines.
pub fn content_text(content: Json) -> Text {
    if content.is_array() { Text::join(content.elements().map(block_text), "\n") } else { block_text(content) }
}

/// The blocks of a content, where a plain string counts as one.
pub fn content_blocks(content: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    content.elements().chain(content.is_string().then_some(content))
}

/// A field's text, unless it is absent or empty: writers use both for "none".
pub fn field_text(field: Json) -> Option<String> {
    Some(field.text().into_owned()).filter(|text| !text.is_empty())
}

/// A block's text. Pictures and other media become a few words, and a block of no known shape stays JSON.
pub fn block_text(block: Json) -> Text {
    known_text(block).unwrap_or_else(|| if block.get("text").is_string() { block.get("text") } else { block }.into())
}

/// The text of a string, or of a block of text, media or search results. `None` for any other block.
pub(super) fn known_text(block: Json) -> Option<Text> {
    if !block.is_object() {
        return Some(block.into());
    }
    let kind = block.get("type").word();
    if block.get("text").is_string() && (kind.is_empty() || kind.ends_with("text")) {
        return Some(block.get("text").into());
    }
    let hit = if kind == "search_result" { block } else { block.get("searchResult") };
    if hit.exists() {
        return Some(Text::join(
            [hit.get("title").into(), hit.get("source").into(), flat_text(hit.get("content"))],
            "\n",
        ));
    }
    let (media, holder) = match MEDIA
        .iter()
        .find(|(name, _)| if kind.is_empty() { block.get(name).is_object() } else { *name == kind })
    {
        Some(&(name, media)) => (media, Some(block.get(name)).filter(|inner| inner.is_object()).unwrap_or(block)),
        None => return None,
    };
    let source = holder.get("source").or(holder);
    let mime = source.first(&["media_type", "mime_type", "mimeType"]).word();
    Some(match media.unwrap_or(Media::from_mime(mime)) {
        Media::Document => document_text(holder, source, mime),
        media => media_text(media, holder),
    })
}

/// The texts of a list that holds no further lists.
fn flat_text(content: Json) -> Text {
    let text = |block: Json| match block.get("type").word() {
        "image" => media_text(Media::Image, block),
        _ => block.get("text").or(block).into(),
    };
    Text::join(content_blocks(content).map(text), "\n")
}

/// A document that is text is sent as text, even in base64. Its title and context are sent with it.
fn document_text(document: Json, source: Json, mime: &str) -> Text {
    let data = source.first(&["data", "file_data", "bytes"]);
    let body = match source.first(&["content", "text"]) {
        content if content.exists() => flat_text(content),
        _ if source.get("type").word() == "text" => data.into(),
        _ => {
            let ending = document.get("filename").word().rsplit('.').next().unwrap_or_default();
            let format = [mime, document.get("format").word(), ending].into_iter().find(|format| !format.is_empty());
            let decoded = decoded_text(&data.text(), format.unwrap_or_default());
            decoded.map_or_else(|| media_text(Media::Document, source), Text::from)
        }
    };
    let [title, context] = [document.first(&["title", "filename", "name"]), document.get("context")].map(Text::from);
    Text::join([title, context, body], "\n")
}

/// `format` is a media type or a file's ending. A data URL has its own.
fn decoded_text(data: &str, format: &str) -> Option<String> {
    let (format, data) =
        data.strip_prefix("data:").and_then(|url| url.split_once(";base64,")).unwrap_or((format, data));
    if data.is_empty() || !(format.starts_with("text/") || TEXT_FORMATS.contains(&format)) {
        return None;
    }
    // Google's SDK writes the alphabet that is safe in URLs.
    let from_base64 = || BASE64_STANDARD.decode(data.replace('-', "+").replace('_', "/")).ok();
    String::from_utf8(python_bytes(data).or_else(from_base64)?).ok()
}

/// Reads `b'caf\xc3\xa9\n'`, which is what `json.dumps(request, default=str)` makes of the bytes that boto3 takes.
fn python_bytes(literal: &str) -> Option<Vec<u8>> {
    let quoted = literal.strip_prefix('b')?;
    let mut rest = ['\'', '"'].iter().find_map(|&quote| quoted.strip_prefix(quote)?.strip_suffix(quote))?.bytes();
    let mut bytes = Vec::new();
    while let Some(byte) = rest.next() {
        bytes.push(match (byte == b'\\').then(|| rest.next()).flatten() {
            Some(b'x') => u8::from_str_radix(str::from_utf8(&[rest.next()?, rest.next()?]).ok()?, 16).ok()?,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            escaped => escaped.unwrap_or(byte),
        });
    }
    Some(bytes)
}

/// The label for a picture or other data. Whatever the field is called, the data is the longest string, in base64.
pub(super) fn media_text(media: Media, holder: Json) -> Text {
    let is_link = |string: &&[u8]| {
        ["http://", "https://", "gs://", "s3://"].iter().any(|scheme| string.starts_with(scheme.as_bytes()))
    };
    let strings = holder.strings().map(Quoted::escaped);
    let size = strings.filter(|string| !is_link(string)).map(|string| string.len() as u64 * 3 / 4).max();
    Text::media(media, size.filter(|&size| size >= MIN_MEDIA_BYTES))
}

/// JSON in one spelling, whatever its key order, spacing and escapes. Other text stays as it is.
pub fn canonical(text: &str) -> String {
    let Ok(mut value) = serde_json::from_str::<serde_json::Value>(text) else { return text.to_owned() };
    // An SDK writes the fields that are not set as null in a response, and leaves them out of a request.
    value.as_object_mut().into_iter().for_each(|members| members.retain(|_, member| !member.is_null()));
    value.sort_all_objects();
    value.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Store;
    use crate::text::json::Document;

    #[test]
    fn a_text_document_may_be_in_base64_or_a_literal_of_python() {
        assert_eq!(decoded_text("Y2Fmw6k=", "txt").unwrap(), "café");
        assert_eq!(decoded_text(r"b'caf\xc3\xa9\n\'a\\b\''", "txt").unwrap(), "café\n'a\\b'");
        assert_eq!([decoded_text(r"b'\xff'", "txt"), decoded_text("b'%PDF'", "pdf")], [None, None]);
    }

    #[test]
    fn media_is_named_and_unknown_blocks_are_kept() {
        let json =
            format!(r#"[{{"type":"text","text":"a"}},{{"type":"image","data":"{}"}},{{"x":1}}]"#, "A".repeat(4000));
        let text = content_text(Document::parse(json).unwrap().root());
        assert!(text.has_media() && !Text::from("[image]".to_owned()).has_media());
        assert_eq!(text.read(&Store::default()), "a\n[image, 3.0 kB]\n{\"x\":1}");
    }
}
